"""bundlegen: compiles warehouse metadata into a Databricks Asset Bundle."""
