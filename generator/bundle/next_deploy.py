"""What a build means for the next deploy, given what the folder holds now."""

import re
from collections.abc import Mapping
from pathlib import Path

import yaml

from generator.bundle.folder import FolderChanges
from generator.bundle.resolve import jobs_in, load_yaml
from generator.bundle.root import RESOURCES, ROOT_FILE
from generator.diagnostics.codes import Code
from generator.diagnostics.problems import Place, Problem
from generator.model.files import EXTRA

# As the emitter writes it. The rest of the file may have been mangled.
_BUNDLE_NAME = re.compile(rb"(?m)^bundle:\r?\n  name: ([^\r\n]*)")


def defines_resources(path: str) -> bool:
    """Whether the CLI reads a file of the bundle as settings."""
    folder, _, name = path.rpartition("/")
    return folder in (RESOURCES, EXTRA) and name.endswith((".yml", ".yaml"))


def deleted_jobs(files: Mapping[str, bytes], changes: FolderChanges, targets: list[str]) -> dict[str, list[str]]:
    """For each job key, the targets that lose it. A deploy deletes such a job and its history without asking."""
    changed = list(filter(defines_resources, changes.states))
    lost = set()
    for path in changed:
        lost |= _jobs(changes.present.get(path, b""), targets)
    # A job may have moved to another file. A first build has nothing to lose, and need not read them all.
    for path in changed:
        if lost:
            lost -= _jobs(files.get(path, b""), targets)
    deleted: dict[str, list[str]] = {}
    for key, target in sorted(lost):
        deleted.setdefault(key, []).append(target)
    return deleted


def former_name(files: Mapping[str, bytes], changes: FolderChanges) -> str | None:
    """The bundle's name before this build, if it was another. Under a new name, a deploy starts from nothing."""
    before = _BUNDLE_NAME.search(changes.present.get(ROOT_FILE, b""))
    after = _BUNDLE_NAME.search(files[ROOT_FILE])
    if before and after and before[1] != after[1]:
        return before[1].decode(errors="replace")
    return None


def clashes(files: Mapping[str, bytes], changes: FolderChanges, out: Path, targets: list[str]) -> list[Problem]:
    """The bundle includes whatever else lies in its resources folder, and two jobs cannot share a key."""
    others = []
    for file in sorted((out / RESOURCES).glob("*.yml")):
        path = f"{RESOURCES}/{file.name}"
        if path not in files and path not in changes.states:
            others.append(file)
    if not others:
        return []
    ours = set()
    for path, content in files.items():
        if path.startswith(f"{RESOURCES}/"):
            ours |= _jobs(content, targets)
    problems = []
    for file in others:
        for key, _ in _jobs(file.read_bytes(), targets) & ours:
            message = f"this file is not generated, and defines the job `{key}` again; remove it from here"
            problems.append(Problem(Place(file.as_posix()), Code.FILE_IN_THE_WAY, message))
    return problems


def _jobs(content: bytes, targets: list[str]) -> set[tuple[str, str]]:
    """Each job that a file defines, with each target that it defines it for."""
    found = set()
    try:
        config = load_yaml(content)
        for target in targets:
            for key in (*jobs_in(config), *jobs_in(config.get("targets", {}).get(target, {}))):
                found.add((key, target))
    except (yaml.YAMLError, AttributeError, TypeError):
        return set()  # Mangled by an edit or a merge, so it cannot be what was deployed.
    return found
