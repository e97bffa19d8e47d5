"""Queries that an engine lacks or would get wrong, rewritten on sqlglot's tree.

A statement that no rule changes is sent as it was written, and so is one that sqlglot cannot read.
"""
