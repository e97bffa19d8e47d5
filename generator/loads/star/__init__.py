"""The kinds that are derived from the vault, and can be made again."""
