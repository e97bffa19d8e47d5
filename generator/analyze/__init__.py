"""Programs into the warehouse: who owns each table, and what each load waits for."""
