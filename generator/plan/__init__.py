"""Layers, lanes and estimates."""
