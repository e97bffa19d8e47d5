"""Reads a bundle's YAML as the Databricks CLI does: one target merged in, and variables substituted."""

from collections.abc import Mapping
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

import yaml

from generator.bundle.overrides import KEYED
from generator.bundle.root import RESOURCES, ROOT_FILE
from generator.diagnostics.problems import Refusal, suggest
from generator.jobs.references import (
    BundleReference,
    fill_bundle_references,
    has_bundle_reference,
    whole_bundle_reference,
)
from generator.model.files import EXTRA


def read_bundle(out: Path) -> dict[str, bytes]:
    """The YAML files of a built bundle."""
    if not (out / ROOT_FILE).is_file():
        raise Refusal(f"{out} holds no bundle; run `gen build`")
    found = [
        out / ROOT_FILE,
        *(file for folder in (RESOURCES, EXTRA) for file in sorted((out / folder).glob("*.y*ml"))),
    ]
    return {file.relative_to(out).as_posix(): file.read_bytes() for file in found}


def resolve_jobs(
    files: Mapping[str, bytes], target: str | None = None, known: Mapping[str, str] | None = None
) -> dict[str, dict[str, Any]]:
    jobs: dict[str, dict[str, Any]] = resolve_bundle(files, target, known).get("resources", {}).get("jobs", {})
    return jobs


def resolve_bundle(
    files: Mapping[str, bytes], target: str | None = None, known: Mapping[str, str] | None = None
) -> dict[str, Any]:
    """`known` gives references such as `workspace.file_path`, and beats variables. Unknown ones stay as they are."""
    config = load_yaml(files[ROOT_FILE])
    for path in files:
        if path.count("/") == 1 and any(fnmatchcase(path, pattern) for pattern in config["include"]):
            config = _merged(config, load_yaml(files[path]))
    targets = config.pop("targets")
    target = target or next(name for name in targets if targets[name].get("default"))
    if target not in targets:
        raise Refusal(f"unknown target `{target}`{suggest(target, targets)}")
    chosen = dict(targets[target])
    values = {f"var.{name}": (variable or {}).get("default") for name, variable in config.pop("variables").items()}
    values |= {f"var.{name}": value for name, value in chosen.pop("variables", {}).items()}
    values |= {"bundle.name": config["bundle"]["name"], "bundle.target": target, **(known or {})}
    config = _merged(config, chosen)
    config["bundle"]["target"] = target
    for job in config.get("resources", {}).get("jobs", {}).values():
        for field in job.keys() & KEYED.keys():
            items: dict[str, Any] = {}
            for item in job[field]:
                items[item[KEYED[field]]] = _merged(items.get(item[KEYED[field]]), item)
            job[field] = list(items.values())
    resolved: dict[str, Any] = _substituted(config, values, ())
    return resolved


def load_yaml(content: bytes) -> dict[str, Any]:
    return yaml.load(content, Loader=yaml.CSafeLoader) or {}


def _merged(under: Any, over: Any) -> Any:
    if isinstance(under, dict) and isinstance(over, dict):
        return under | {key: _merged(under.get(key), value) for key, value in over.items()}
    if isinstance(under, list) and isinstance(over, list):
        return under + over
    return under if over is None else over


def _substituted(value: Any, values: Mapping[str, Any], open_references: tuple[str, ...]) -> Any:
    def lookup(reference: BundleReference) -> Any:
        trail = (*open_references, reference.name)
        if reference.name in open_references:
            raise Refusal(f"variables refer to each other in a cycle: {' -> '.join(trail)}")
        found = values.get(reference.name)
        return str(reference) if found is None else _substituted(found, values, trail)

    if isinstance(value, dict):
        return {key: _substituted(item, values, open_references) for key, item in value.items()}
    if isinstance(value, list):
        return [_substituted(item, values, open_references) for item in value]
    if not has_bundle_reference(value):
        return value
    whole = whole_bundle_reference(value)
    return lookup(whole) if whole else fill_bundle_references(value, lookup)
