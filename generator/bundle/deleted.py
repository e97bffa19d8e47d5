"""The jobs that a build takes out of the bundle. A deploy deletes them and their run history, without asking."""

from collections.abc import Mapping

import yaml

from generator.bundle.resolve import load_yaml
from generator.bundle.root import RESOURCES
from generator.bundle.writer import Changes
from generator.model.files import EXTRA


def deleted_jobs(files: Mapping[str, bytes], changes: Changes, targets: list[str]) -> dict[str, list[str]]:
    """For each job key, the targets that lose it."""
    paths = [
        path
        for path in changes.states
        if path.startswith((f"{RESOURCES}/", f"{EXTRA}/")) and path.endswith((".yml", ".yaml"))
    ]
    before = {job for path in paths for job in _jobs(changes.present.get(path, b""), targets)}
    after = {job for path in paths for job in _jobs(files.get(path, b""), targets)} if before else set()
    deleted: dict[str, list[str]] = {}
    for key, target in sorted(before - after):
        deleted.setdefault(key, []).append(target)
    return deleted


def _jobs(content: bytes, targets: list[str]) -> set[tuple[str, str]]:
    try:
        config = load_yaml(content)
        return {
            (key, target)
            for target in targets
            for part in (config, config.get("targets", {}).get(target, {}))
            for key in part.get("resources", {}).get("jobs", {})
        }
    except (yaml.YAMLError, AttributeError, TypeError):
        return set()  # Mangled by an edit or a merge, so it cannot be what was deployed.
