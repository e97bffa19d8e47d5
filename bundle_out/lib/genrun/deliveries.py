"""Which deliveries a table holds. Times here are text of one form, `2026-03-01T00:00:00`, in UTC."""

from __future__ import annotations

from collections.abc import Mapping
from datetime import datetime, timedelta

from .run import Run
from .shape import properties_of, set_properties

#: The load time of ghost rows: the earliest that every Parquet reader agrees on.
GHOST_TIME = "1900-01-01T00:00:00"
#: A stage's property. It lists the deliveries without rows, which the table itself cannot show.
_EMPTY = "bundlegen.empty_deliveries"


def load_time(run: Run) -> str:
    return datetime.fromisoformat(run.dt).isoformat()


def timestamp(time: str) -> str:
    """As SQL that means the same in every session's time zone."""
    return f"CAST('{time}Z' AS TIMESTAMP)"


def load_times(run: Run, conditions: Mapping[str, str]) -> dict[str, set[str]]:
    """For each table, the load times of the rows that meet its condition; all in one query."""
    selects = (
        f"SELECT DISTINCT {number} AS number, unix_micros(load_ts) AS micros FROM {run.name(table)} WHERE {condition}"
        for number, (table, condition) in enumerate(conditions.items())
    )
    times: list[set[str]] = [set() for _ in conditions]
    for number, micros in run.spark.sql(" UNION ALL ".join(selects)).collect():
        times[number].add((datetime(1970, 1, 1) + timedelta(microseconds=micros)).isoformat())
    return dict(zip(conditions, times, strict=True))


def empty_deliveries(run: Run, stage: str) -> set[str]:
    return set(properties_of(run, run.name(stage)).get(_EMPTY, "").split())


def note_empty_delivery(run: Run, stage: str) -> None:
    if load_time(run) not in (known := empty_deliveries(run, stage)):
        set_properties(run, run.name(stage), {_EMPTY: " ".join(sorted({*known, load_time(run)}))})
