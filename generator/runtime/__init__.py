"""genrun."""
