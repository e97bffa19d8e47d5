"""Metadata files into the model, with each value's file and line."""
