"""What repairs and backfills do, wherever the jobs run."""
