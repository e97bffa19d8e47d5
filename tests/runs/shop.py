"""A small warehouse: three staging loads in two lanes, then two layers of marts, under the workflow `nightly`."""

PROJECT = """
project: shop
parameters: {divisor: "1"}
defaults: {threads: 2}
workflows:
  nightly: {}
"""
SHOP = {
    "project.yml": PROJECT,
    "staging/customers.sql": "select 1 as id",
    "staging/orders.sql": "select 1 as id, :dt as day",
    "staging/rates.sql": "select 2 as rate",
    "marts/people.sql": "select * from staging.customers",
    "marts/sales.sql": "select day, id / cast(:divisor as int) as amount from staging.orders",
    "marts/summary.sql": "select count(*) as n from marts.sales",
}
LOADS = ["customers", "orders", "people", "rates", "sales", "summary"]
