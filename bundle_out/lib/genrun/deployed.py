"""What the Databricks CLI has noted of the last deploy."""

from __future__ import annotations

import json
from collections.abc import Callable
from pathlib import Path

from . import parameters as names
from .errors import headline
from .settings import JobParameters


def deployed_commit(job: JobParameters, warn: Callable[[str], None]) -> str | None:
    """None for a bundle that was deployed from outside Git, or not at all.

    As a job parameter's default, the commit would make every deploy update every job.
    """
    folder = job.note(names.STATE)
    if not folder:
        return None
    file = Path(folder) / "metadata.json"
    try:
        commit = json.loads(file.read_bytes())["config"]["bundle"].get("git", {}).get("commit")
    except (OSError, ValueError, LookupError, TypeError, AttributeError) as error:
        warn(f"the run record names no commit, since {file} cannot be read: {headline(error)}")
        return None
    return str(commit) if commit else None
