# Serverless: an environment, a shared module, a pipeline of your own, and one workflow that waits for another.
project: light_shop
commit_runtime: false  # `gen build` writes lib/genrun, and Git ignores it
compute:
  light:
    serverless: {environment_version: 4, dependencies: [phonenumbers==9.0.10], performance_target: STANDARD}
external: [raw.*]
defaults: {compute: light}
workflows:
  ingest:
    batches: [staging]
    schedule: {cron: "0 0 1 * * ?"}
  report:
    batches: [marts]
    schedule: {cron: "0 0 5 * * ?"}
loads:
  refresh_raw:
    batch: staging
    task: {pipeline_task: {pipeline_id: "${resources.pipelines.raw.id}"}}
  orders: {depends_on: [refresh_raw], store: merge, key: [order_id]}
  revenue:
    requires: [{load: orders, wait: 30m}]
    notify:
      failure: {email: [finance@example.com]}
      mute: [retries]
    retries: 1
