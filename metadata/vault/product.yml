loads:
  hub_product:
    hub: {key: [sku], sources: [stg_product, stg_order]}
  sat_product:
    satellite: {parent: hub_product, source: stg_product, deletes: del_product}
