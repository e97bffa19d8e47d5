"""The kinds that take in deliveries."""
