"""The kinds of the Data Vault."""
