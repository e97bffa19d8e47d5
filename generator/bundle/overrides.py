"""Splits the targets' jobs into what they share and what each adds.

The CLI merges maps, appends lists, and cannot remove a key. So a list is never in both halves, unless the CLI
merges its items by key.
"""

from collections.abc import Mapping
from typing import Any

#: A job's lists whose items merge by this key.
KEYED = {"tasks": "task_key", "job_clusters": "job_cluster_key", "parameters": "name"}


def split(
    by_target: Mapping[str, Mapping[str, Any]], keyed_at: int = 1
) -> tuple[dict[str, Any], dict[str, dict[str, Any]]]:
    """For mappings of jobs. `keyed_at` counts the levels down to a job's own fields.

    >>> split({"dev": {"j": {"a": 1, "b": [1]}}, "prod": {"j": {"a": 1, "b": [1, 2]}}})
    ({'j': {'a': 1}}, {'dev': {'j': {'b': [1]}}, 'prod': {'j': {'b': [1, 2]}}})
    """
    shared: dict[str, Any] = {}
    added: dict[str, dict[str, Any]] = {target: {} for target in by_target}
    for key in dict.fromkeys(key for fields in by_target.values() for key in fields):
        values = {target: fields[key] for target, fields in by_target.items() if key in fields}
        first, everywhere = next(iter(values.values())), len(values) == len(by_target)
        common: Any = None
        if everywhere and all(value is first or value == first for value in values.values()):
            shared[key] = first
            continue
        if everywhere and all(isinstance(value, dict) for value in values.values()):
            common, values = split(values, keyed_at - 1)
            values = {target: rest for target, rest in values.items() if rest}
        elif everywhere and keyed_at == 0 and key in KEYED:
            common, values = _split_items(values, KEYED[key])
        if common is not None and (common or len(values) < len(by_target)):
            shared[key] = common
        for target, rest in values.items():
            added[target][key] = rest
    return shared, added


def _split_items(lists: Mapping[str, list[dict[str, Any]]], key: str) -> tuple[list[Any], dict[str, Any]]:
    common, added = split({target: {item[key]: item for item in items} for target, items in lists.items()}, -1)
    rests = {target: [{key: name, **rest} for name, rest in items.items()] for target, items in added.items() if items}
    return list(common.values()), rests
