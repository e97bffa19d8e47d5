resources:
  pipelines:
    raw:
      name: light_shop_raw
      catalog: ${var.catalog}
      schema: raw
      serverless: true
      libraries:
        - file: {path: raw_orders.sql}
