"""Running, repair and backfill: what they share, wherever the jobs run."""
