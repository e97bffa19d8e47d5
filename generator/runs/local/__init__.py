"""Runs a built bundle on this machine: its own YAML and notebooks, on Sail or on Apache Spark."""
