"""Runs a built bundle on this machine."""
