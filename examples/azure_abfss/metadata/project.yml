# Azure: serverless in dev; in prod a policy's cluster with an init script on ABFSS, started when files arrive.
project: azure_shop
commit_runtime: false  # `gen build` writes lib/genrun, and Git ignores it
variables:
  policy: {description: The cluster policy for ETL jobs, lookup: {cluster_policy: ETL jobs}}
targets:
  dev:
    compute:
      etl: {serverless: {}}
  prod:
    host: https://adb-1234567890123456.7.azuredatabricks.net
    parameters: {landing: /Volumes/azure_shop/raw/landing}
compute:
  etl:
    cluster:
      policy_id: ${var.policy}
      apply_policy_default_values: true
      spark_version: 17.3.x-scala2.13
      node_type_id: Standard_D4ds_v5
      num_workers: 2
    azure_storage:
      exampleplatform: "{{secrets/storage/key}}"
    init_scripts: ["abfss://scripts@exampleplatform.dfs.core.windows.net/init/certificates.sh"]
    libraries: [_requirements.txt]
parameters: {landing: /Volumes/azure_shop_dev/raw/landing}
defaults: {compute: etl}
workflows:
  on_arrival:
    trigger:
      file_arrival: {url: "${var.param_landing}", min_time_between: 15m, wait_after_last_change: 2m}
    grain: instant
