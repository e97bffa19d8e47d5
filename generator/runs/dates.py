"""The deliveries between two dates."""

from calendar import monthrange
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime, timedelta
from itertools import count

from generator.diagnostics.problems import Refusal
from generator.runtime.errors import RunError
from generator.runtime.settings import delivery

MOST_RUNS = 10_000
_STEPS = {"hour": timedelta(hours=1), "day": timedelta(days=1), "week": timedelta(weeks=1)}


def deliveries(first: str, last: str, every: str | None, grain: str) -> list[str]:
    """Each `dt` from the first to the last, both included, as a job of this grain spells it.

    >>> deliveries("2026-01-31", "2026-03-31", "month", "day")
    ['2026-01-31', '2026-02-28', '2026-03-31']
    >>> deliveries("2026-03-01T22:00", "2026-03-01", None, "hour")
    ['2026-03-01T22:00:00', '2026-03-01T23:00:00']
    """
    every = every or ("hour" if grain == "hour" else "day")
    if (every, grain) == ("hour", "day"):
        raise Refusal("this job has one delivery a day, so it cannot be backfilled by hour; see `grain`")
    start, end = _moment("--from", first, grain), _moment("--to", last, grain)
    if _is_date(last):
        end = end.replace(hour=23, minute=59, second=59)
    if start > end:
        raise Refusal(f"--from {first} is after --to {last}")
    spelled: list[str] = []
    for moment in _series(start, every):
        if moment > end:
            break
        if len(spelled) == MOST_RUNS:
            raise Refusal(f"from {first} to {last} by {every} is more than {MOST_RUNS:,} runs; check the dates")
        spelled.append(moment.date().isoformat() if grain == "day" else moment.isoformat())
    return spelled


def _is_date(text: str) -> bool:
    return len(text.strip()) <= len("2026-03-01")


def _moment(flag: str, text: str, grain: str) -> datetime:
    example = "2026-03-01" if grain == "day" else "2026-03-01 or 2026-03-01T14:00 (UTC)"
    # At day grain, a time would have to be read in some zone, and could name the day before.
    if grain != "day" or _is_date(text):
        with suppress(RunError, OverflowError, ValueError):
            return datetime.fromisoformat(delivery(text, grain, "UTC"))
    raise Refusal(f"{flag} is `{text}`; write it as {example}")


def _series(start: datetime, every: str) -> Iterator[datetime]:
    with suppress(OverflowError, ValueError):  # The calendar ends with the year 9999.
        for index in count():
            if every in _STEPS:
                yield start + index * _STEPS[every]
            else:
                yield _months_later(start, index)


def _months_later(start: datetime, months: int) -> datetime:
    """A month that is too short gives its last day."""
    years, month_from_zero = divmod(start.month - 1 + months, 12)
    year, month = start.year + years, month_from_zero + 1
    _, days = monthrange(year, month)
    return start.replace(year, month, min(start.day, days))
