"""What every load kind builds on."""
