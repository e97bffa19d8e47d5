loads:
  hub_order:
    hub: {key: [order_id], sources: [stg_order]}

  lnk_order_customer:
    link: {hubs: [hub_order, hub_customer], sources: [stg_order]}
  # An order has one customer at a time, and may be moved to another.
  eff_order_customer:
    satellite: {parent: lnk_order_customer, source: stg_order, driving_key: order}

  lnk_order_line:
    link: {hubs: [hub_order, hub_product], dependent_keys: [line_no], sources: [stg_order]}
  sat_order_line:
    satellite: {parent: lnk_order_line, source: stg_order, columns: [ordered_on, quantity, unit_price]}
