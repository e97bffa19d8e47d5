"""The files that a path in a statement or a reader names."""

import re
from glob import glob
from pathlib import Path

from generator.engines.errors import LocalError


def must_exist(path: str) -> list[str]:
    """The files and folders that a path or pattern names. Sail would read none as no rows."""
    local = re.sub(r"^file:(//)?", "", path)
    if "://" in local:
        return [path]
    found = [local]
    if not Path(local).exists():
        found = sorted(glob(local))  # noqa: PTH207 (Path.glob takes no absolute pattern)
    if not found:
        raise LocalError(f"[PATH_NOT_FOUND] Path does not exist: {path}")
    if all(file.name.startswith(("_", ".")) and file.is_file() for file in map(Path, found)):
        raise LocalError(f"{path}: Spark passes over a file whose name starts with `_` or `.`; rename it")
    return found
