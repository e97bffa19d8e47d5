"""The run record: what one attempt of one load did."""

from __future__ import annotations

import json
import uuid
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, fields
from datetime import datetime
from typing import Any

from .settings import UTC

RUNNING, SUCCESS, ERROR, SKIPPED = "running", "success", "error", "skipped"
#: Fields that a table holds as JSON text, so that their shape can grow without a change to the table.
NESTED = ("parameters", "steps", "inputs", "outputs", "expectations")
#: The fields that are not text.
_KINDS: Mapping[str, type | tuple[type, ...]] = {
    **dict.fromkeys(NESTED, list),
    "parameters": dict,
    "is_backfill": bool,
    "seconds": (int, float),
    "version": int,
}


def now() -> str:
    return as_text(datetime.now(UTC))


def as_text(moment: datetime) -> str:
    return moment.astimezone(UTC).isoformat(timespec="microseconds")


@dataclass
class Record:
    """Filled in as the block runs, and saved twice: as `running` at the start, and with its outcome at the end."""

    load: str
    batch: str | None = None
    status: str = RUNNING
    failed_stage: str | None = None
    error: str | None = None
    dt: str | None = None
    row_audit_id: str | None = None
    is_backfill: bool = False
    started_at: str = field(default_factory=now)
    ended_at: str | None = None
    seconds: float | None = None
    parameters: dict[str, str] = field(default_factory=dict)
    steps: list[dict[str, Any]] = field(default_factory=list)
    inputs: list[str] = field(default_factory=list)
    outputs: list[str] = field(default_factory=list)
    expectations: list[dict[str, Any]] = field(default_factory=list)
    target: str | None = None
    commit: str | None = None
    job_id: str | None = None
    run_id: str | None = None
    run_url: str | None = None
    attempt_id: str = field(default_factory=lambda: uuid.uuid4().hex)
    version: int = 1


def from_row(row: Mapping[str, Any]) -> Record:
    """A record from a file's object or a table's row. Fields of a later version are ignored."""
    values = {known.name: row[known.name] for known in fields(Record) if row.get(known.name) is not None}
    for name, value in values.items():
        if isinstance(value, datetime):
            values[name] = as_text(value)
        elif name not in _KINDS:
            values[name] = str(value)
        elif name in NESTED and isinstance(value, str):
            values[name] = json.loads(value)
        if not isinstance(values[name], _KINDS.get(name, str)):
            raise TypeError(f"`{name}` cannot be {value!r}")
    return Record(**values)


def attempts(saved: Iterable[Record]) -> list[Record]:
    """One record for each attempt, oldest first. One that is still `running` is under way, or was killed."""
    latest = {record.attempt_id: record for record in sorted(saved, key=lambda record: record.status != RUNNING)}
    return sorted(latest.values(), key=lambda record: (record.started_at, record.load))


def succeeded(saved: Iterable[Record]) -> bool:
    """Whether the last attempt that did any work ended well."""
    worked = [record.status for record in attempts(saved) if record.status != SKIPPED]
    return worked[-1:] == [SUCCESS]
