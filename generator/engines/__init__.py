"""What makes Sail and Apache Spark behave like Databricks."""
