"""Explains a schedule, and what a change does to it."""
