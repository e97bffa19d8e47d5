"""The model into a checked warehouse: one rule a file."""
