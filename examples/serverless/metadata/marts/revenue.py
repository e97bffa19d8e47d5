from taxes import VAT


def load(run):
    return run.read("staging.orders").selectExpr(f"sum(amount) * {1 + VAT} as gross")
