"""Limits: the platform's, and our own on what a build will read."""

# The platform's
MAX_TASKS = 1_000
MAX_JOBS = 10_000
MAX_JOB_CLUSTERS = 100
MAX_NESTED_JOBS = 3
MAX_KEY_LENGTH = 100
MAX_TAGS = 25
MAX_DESTINATIONS = 3
MAX_CONCURRENT_RUNS = 1_000
MAX_FOR_EACH_CONCURRENCY = 100
MAX_PARAMETER_CHARACTERS = 10_000
MAX_DESCRIPTION_CHARACTERS = 27_700
MAX_TRIGGER_TABLES = 10
MAX_CELL_BYTES = 6_000_000
MAX_LANES_ON_A_CLUSTER = 145
#: The most characters in the name of a catalog, schema or table.
MAX_NAME_LENGTH = 255
#: The first CLI that deploys a new bundle without downloading Terraform, at which many older ones fail.
MIN_CLI_VERSION = "1.3.0"

# Ours
FORMAT = 1
MAX_FILE_BYTES = 32 * 2**20
MAX_SHIPPED_BYTES = 500 * 2**20
MAX_LOADS = 100_000
MAX_YAML_DEPTH = 50
MAX_ALIASED_VALUES = 500_000
