loads:
  pit_customer:
    pit: {parent: hub_customer, satellites: [sat_customer, sat_customer_credit]}
