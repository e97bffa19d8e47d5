loads:
  dim_customer:
    dimension: {hub: hub_customer, type: 2, satellites: [{satellite: sat_customer, columns: [name, city]}]}
  dim_product:
    dimension: {hub: hub_product, satellites: [sat_product]}
  fct_sale:
    comment: One row for each order line
    fact:
      source: brg_sale
      satellites: [sat_order_line]
      grain: [order_id, line_no]
      at: ordered_on
      dimensions: [dim_customer, dim_product]
      columns:
        order_id: bigint
        line_no: int
        ordered_on: date
        quantity: int
        amount: {type: "decimal(12,2)", sql: quantity * unit_price}
    expect:
      - range: {column: amount, min: 0}

  best_customers:  # best_customers.py
    depends_on: [fct_sale, dim_customer]
