def load(run):
    return run.spark.read.json(f"{run.parameters['landing']}/orders")
