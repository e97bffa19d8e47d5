select country, sum(amount) as revenue
from staging.orders
join staging.customers using (customer_id)
group by country
