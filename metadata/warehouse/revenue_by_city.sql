-- A sale counts for the city where its customer lived on that day.
select c.city, count(distinct s.order_id) as orders, sum(s.amount) as revenue
from fct_sale s
join dim_customer c on c.customer_key = s.customer_key
group by c.city
