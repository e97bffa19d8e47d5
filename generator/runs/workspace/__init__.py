"""Starts, follows, repairs and backfills deployed jobs through databricks-sdk."""
