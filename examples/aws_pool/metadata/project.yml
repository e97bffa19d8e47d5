# AWS: clusters from an instance pool, a JDBC driver from a Volume, a generated init script, and a nightly run.
project: pool_shop
commit_runtime: false  # `gen build` writes lib/genrun, and Git ignores it
targets:
  prod:
    host: https://example.cloud.databricks.com
    run_as: {service_principal_name: 5f0c6a52-1d3e-4b7a-9c21-8e4f6a0b3d97}
    permissions:
      - {level: CAN_MANAGE, group_name: platform}
      - {level: CAN_VIEW, group_name: analysts}
    tags: {cost_center: warehouse}
    artifact_path: /Volumes/pool_shop/ops/artifacts
    lock: true
    compute:
      etl: {cluster: {autoscale: {min_workers: 2, max_workers: 8}}}
    workflows:
      nightly:
        notify:
          failure: {email: [on-call@example.com], destinations: [0b7c1f5e-3a52-4c0e-9d1a-6f2e8b4d7a90]}
compute:
  etl:
    cluster:
      spark_version: 17.3.x-scala2.13
      instance_pool_id: 0101-120000-pool1234-pool-abcd5678
      num_workers: 1
      aws_attributes: {instance_profile_arn: "arn:aws:iam::123456789012:instance-profile/etl"}
    install:
      jdbc_drivers: [/Volumes/pool_shop/ops/drivers/postgresql-42.7.4.jar]
      python_packages: [phonenumbers==9.0.10]
    init_scripts:
      - _init/time_zone.sh
      - s3: {destination: "s3://example-platform/init/monitoring.sh", region: eu-central-1}
external: [raw.*]
defaults: {compute: etl, retries: 2, retry_interval: 5m, timeout: 1h}
batches:
  staging: {on_failure: continue, threads: 1}
workflows:
  nightly:
    schedule: {cron: "0 0 2 * * ?", time_zone: Europe/Berlin}
    expected_duration: 2h
    notify:
      failure: {email: [data-team@example.com]}
      duration: {email: [data-team@example.com]}
      mute: [skipped, canceled]
