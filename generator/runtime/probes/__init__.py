"""What `gen doctor` tries from inside a notebook. The doctor uploads this with genrun; no bundle holds it."""
