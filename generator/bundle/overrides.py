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
    for key, values in _by_key(by_target).items():
        in_every_target = len(values) == len(by_target)
        first, *others = values.values()
        if in_every_target and all(other == first for other in others):
            shared[key] = first
            continue

        common: Any = None
        if in_every_target and all(isinstance(value, dict) for value in values.values()):
            common, values = split(values, keyed_at - 1)
            values = {target: rest for target, rest in values.items() if rest}
        elif in_every_target and keyed_at == 0 and key in KEYED and _are_lists(values):
            common, values = _split_items(values, KEYED[key])
        # An empty common part is written only for the sake of a target that adds nothing to it.
        if common or (common is not None and len(values) < len(by_target)):
            shared[key] = common
        for target, rest in values.items():
            added[target][key] = rest
    return shared, added


def _by_key(by_target: Mapping[str, Mapping[str, Any]]) -> dict[str, dict[str, Any]]:
    """For each key, its value in the targets that have it."""
    turned: dict[str, dict[str, Any]] = {}
    for target, fields in by_target.items():
        for key, value in fields.items():
            turned.setdefault(key, {})[target] = value
    return turned


def _are_lists(values: Mapping[str, Any]) -> bool:
    """A variable may stand for the list, and the CLI merges nothing with that."""
    return all(isinstance(value, list) for value in values.values())


def _split_items(lists: Mapping[str, list[dict[str, Any]]], key: str) -> tuple[list[Any], dict[str, Any]]:
    items_by_target = {}
    for target, items in lists.items():
        items_by_target[target] = {item[key]: item for item in items}
    common, added = split(items_by_target, keyed_at=-1)
    rests = {}
    for target, own in added.items():
        if own:
            # The key is in the common part, and is repeated so that the CLI finds the item.
            rests[target] = [{key: name, **rest} for name, rest in own.items()]
    return list(common.values()), rests
