"""The job parameters through which a generated job speaks to its notebooks."""

DT = "dt"
ROW_AUDIT_ID = "row_audit_id"
IS_BACKFILL = "is_backfill"
RUN_RECORDS = "run_records"
RUN_RECORDS_FALLBACK = "run_records_fallback"

PREFIX = "gen_"
CATALOG = "gen_catalog"
SCHEMA_PREFIX = "gen_schema_prefix"
TARGET = "gen_target"
COMMIT = "gen_commit"
GRAIN = "gen_grain"
TIME_ZONE = "gen_time_zone"
LIB = "gen_lib"
REPAIR = "gen_repair"
RERUN = "gen_rerun"
BACKFILL = "gen_backfill"
JOB_ID = "gen_job_id"
RUN_ID = "gen_run_id"
WORKSPACE_URL = "gen_workspace_url"

#: What SQL may use as `:name` without declaring it.
IN_SQL = (DT, ROW_AUDIT_ID, IS_BACKFILL)
