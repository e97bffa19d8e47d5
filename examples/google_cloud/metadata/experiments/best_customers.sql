select * from marts.revenue order by revenue desc limit 10
