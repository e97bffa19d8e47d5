"""All reading of SQL text: tokens, statements, names and parameters."""
