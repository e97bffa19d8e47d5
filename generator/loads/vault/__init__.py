"""What the generated load kinds share."""
