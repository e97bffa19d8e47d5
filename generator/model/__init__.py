"""The metadata as frozen, typed settings."""
