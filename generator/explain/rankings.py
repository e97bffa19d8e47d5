"""What run records say about each load: where it fails, and how long it takes."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from statistics import median
from typing import Any

from generator.runtime.records import ERROR, SKIPPED, SUCCESS, Record


def failures(records: Iterable[Record]) -> list[dict[str, Any]]:
    """For each load that has failed, the stage that fails most; the load with most failures first."""
    rows: list[dict[str, Any]] = []
    for load, own in _by_load(records).items():
        failed = [record for record in own if record.status == ERROR]
        if not failed:
            continue
        # Newest first, so that a tie goes to the stage that failed last.
        stages = Counter(record.failed_stage for record in reversed(failed))
        stage, count = stages.most_common(1)[0]
        rows.append(
            {
                "load": load,
                "attempts": len(own),
                "failures": len(failed),
                "stage": stage,
                "at_stage": count,
                "last_error": failed[-1].error,
            }
        )
    return sorted(rows, key=lambda row: (-row["failures"], row["load"]))


def slowest(records: Iterable[Record]) -> list[dict[str, Any]]:
    """Each load's successful attempts, by median time."""
    rows: list[dict[str, Any]] = []
    for load, own in _by_load(record for record in records if record.status == SUCCESS).items():
        seconds = [record.seconds or 0 for record in own]
        rows.append(
            {"load": load, "runs": len(own), "median_seconds": round(median(seconds), 3), "max_seconds": max(seconds)}
        )
    return sorted(rows, key=lambda row: (-row["median_seconds"], row["load"]))


def _by_load(records: Iterable[Record]) -> dict[str, list[Record]]:
    grouped = defaultdict(list)
    for record in records:
        if record.status != SKIPPED:
            grouped[record.load].append(record)
    return grouped
