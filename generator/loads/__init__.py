"""One module a load kind: what it reads, writes and checks."""
