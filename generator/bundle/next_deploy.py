"""What a build means for the next deploy, given what the folder holds now."""

import re
from collections.abc import Mapping
from pathlib import Path

import yaml

from generator.bundle.resolve import load_yaml
from generator.bundle.root import RESOURCES, ROOT_FILE
from generator.bundle.writer import Changes
from generator.diagnostics.codes import Code
from generator.diagnostics.problems import Place, Problem
from generator.model.files import EXTRA


def deleted_jobs(files: Mapping[str, bytes], changes: Changes, targets: list[str]) -> dict[str, list[str]]:
    """For each job key, the targets that lose it. A deploy deletes such a job and its history without asking."""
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


def former_name(files: Mapping[str, bytes], changes: Changes) -> str | None:
    """The bundle's name before this build, if it was another. Under a new name, a deploy starts from nothing."""
    before, after = (
        re.search(rb"(?m)^bundle:\n  name: (.*)", root.get(ROOT_FILE, b"")) for root in (changes.present, files)
    )
    return before[1].decode(errors="replace") if before and after and before[1] != after[1] else None


def clashes(files: Mapping[str, bytes], changes: Changes, out: Path, targets: list[str]) -> list[Problem]:
    """The bundle includes whatever else lies in its resources folder, and two jobs cannot share a key."""
    others = [
        file
        for file in sorted((out / RESOURCES).glob("*.yml"))
        if (path := f"{RESOURCES}/{file.name}") not in files and path not in changes.states
    ]
    ours = {job for path in files if others and path.startswith(f"{RESOURCES}/") for job in _jobs(files[path], targets)}
    return [
        Problem(
            Place(file.as_posix()),
            Code.FILE_IN_THE_WAY,
            f"this file is not generated, and defines the job `{key}` again; remove it from here",
        )
        for file in others
        for key, _ in _jobs(file.read_bytes(), targets) & ours
    ]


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
