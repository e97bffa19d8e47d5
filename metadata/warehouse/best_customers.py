"""The three customers who have spent the most."""

from pyspark.sql import functions as f


def load(run):
    sales = run.read("warehouse.fct_sale").select("customer_key", "amount")
    customers = run.read("warehouse.dim_customer").select("customer_key", "customer_id")
    spent = sales.join(customers, "customer_key").groupBy("customer_id").agg(f.sum("amount").alias("spent"))
    return spent.orderBy(f.desc("spent"), "customer_id").limit(3)
