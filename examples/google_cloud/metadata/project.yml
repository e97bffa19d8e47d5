# Google Cloud: one node with a service account for storage, and a batch for dev alone on an existing cluster.
project: google_shop
commit_runtime: false  # `gen build` writes lib/genrun, and Git ignores it
compute:
  small:
    cluster: {spark_version: 17.3.x-scala2.13, node_type_id: n2-highmem-4, is_single_node: true}
    google_storage:
      project_id: example-warehouse
      email: etl@example-warehouse.iam.gserviceaccount.com
      private_key: "{{secrets/gcs/private-key}}"
      private_key_id: "{{secrets/gcs/private-key-id}}"
    init_scripts: ["gs://example-platform/init/monitoring.sh"]
  shared: {existing_cluster_id: 0101-120000-abcd1234}
external: [raw.*]
defaults: {compute: small, layout: flat}
batches:
  experiments: {compute: shared, targets: [dev]}
workflows:
  on_update:
    trigger:
      table_update: {tables: [raw.orders], min_time_between: 1h}
    grain: hour
