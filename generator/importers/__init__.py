"""Existing jobs and tables into metadata."""
