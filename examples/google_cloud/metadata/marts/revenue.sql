select customer_id, sum(amount) as revenue from raw.orders group by customer_id
