create or refresh streaming table orders as
select * from stream read_files('/Volumes/light_shop/raw/landing/orders', format => 'json')
