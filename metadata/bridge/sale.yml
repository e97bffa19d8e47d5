loads:
  brg_sale:
    bridge: {path: [lnk_order_line, eff_order_customer]}
