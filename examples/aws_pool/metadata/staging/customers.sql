select customer_id, country from raw.customers
