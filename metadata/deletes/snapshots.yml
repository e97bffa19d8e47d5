loads:
  del_customer:
    deletes: {source: stg_customer}
  del_product:
    deletes: {source: stg_product, max_shrink: 30%}
