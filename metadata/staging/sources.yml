loads:
  stg_customer:
    stage:
      csv: {path: "{landing}/{dt}/customer.csv", delimiter: ";", date_format: dd.MM.yyyy, decimal: ","}
      key: [customer_id]
      columns:
        customer_id: string
        name: string
        city: string
        born: date
        credit: {type: "decimal(10,2)", from: Credit Limit}
    expect:
      - not_null: [customer_id, name]

  stg_product:
    stage:
      json: "{landing}/{dt}/product.json"
      key: [sku]
      columns: {sku: string, title: string, category: string}

  stg_order:
    stage:
      csv: "{landing}/{dt}/order_line.csv"
      delivery: increment
      key: [order_id, line_no]
      columns:
        order_id: bigint
        line_no: int
        customer_id: string
        ordered_on: date
        sku: string
        quantity: int
        unit_price: decimal(10,2)
    expect:
      - range: {column: quantity, min: 1}
        on_violation: quarantine
