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
    if Path(local).exists():
        return [local]
    if found := sorted(glob(local)):  # noqa: PTH207 (Path.glob takes no absolute pattern)
        return found
    raise LocalError(f"[PATH_NOT_FOUND] Path does not exist: {path}")
