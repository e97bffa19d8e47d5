"""A plan into files, and those files onto disk."""
