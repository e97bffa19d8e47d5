loads:
  hub_customer:
    hub: {key: [customer_id], sources: [stg_customer, stg_order]}
  sat_customer:
    satellite: {parent: hub_customer, source: stg_customer, columns: [name, city, born], deletes: del_customer}
  sat_customer_credit:
    satellite: {parent: hub_customer, source: stg_customer, columns: [credit], deletes: del_customer}
