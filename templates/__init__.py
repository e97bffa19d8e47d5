"""Jinja templates, installed as `generator.templates`."""
