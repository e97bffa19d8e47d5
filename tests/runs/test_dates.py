import pytest

from generator.diagnostics.problems import Refusal
from generator.runs.dates import deliveries


@pytest.mark.parametrize(
    ("first", "last", "every", "grain", "expected"),
    [
        ("2024-02-28", "2024-03-01", None, "day", ["2024-02-28", "2024-02-29", "2024-03-01"]),
        (" 2026-03-01 ", "20260301", None, "day", ["2026-03-01"]),
        ("2026-03-01", "2026-03-14", "week", "day", ["2026-03-01", "2026-03-08"]),
        ("2025-12-31", "2026-03-30", "month", "day", ["2025-12-31", "2026-01-31", "2026-02-28"]),
        (
            "2026-03-29T01:30+01:00",
            "2026-03-29T03:00+02:00",
            None,
            "hour",
            ["2026-03-29T00:00:00", "2026-03-29T01:00:00"],
        ),
        ("2026-03-01 06:00", "2026-03-02", "day", "hour", ["2026-03-01T06:00:00", "2026-03-02T06:00:00"]),
        ("2026-03-01T06:15:30Z", "2026-03-01", None, "instant", ["2026-03-01T06:15:30"]),
        ("9999-12-31", "9999-12-31", "month", "day", ["9999-12-31"]),
        ("9999-12-31", "9999-12-31", "day", "day", ["9999-12-31"]),
    ],
)
def test_deliveries(first, last, every, grain, expected):
    assert deliveries(first, last, every, grain) == expected


def test_a_whole_day_by_the_hour():
    assert len(deliveries("2026-03-01", "2026-03-01", None, "hour")) == 24


@pytest.mark.parametrize("grain", ["day", "hour"])
@pytest.mark.parametrize("text", ["01.03.2026", "3/1/2026", "2026-02-30", "2026-3-1", "2026-03", "today", ""])
def test_unreadable_dates(text, grain):
    with pytest.raises(Refusal, match=f"--to is `{text}`; write it as 2026-03-01"):
        deliveries("2026-01-01", text, None, grain)


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (("2026-03-02", "2026-03-01", None, "day"), "--from 2026-03-02 is after --to 2026-03-01"),
        (("2026-03-01", "2026-03-02", "hour", "day"), "cannot be backfilled by hour"),
        (("2026-03-01T23:00", "2026-03-02", None, "day"), "--from is `2026-03-01T23:00`; write it as 2026-03-01$"),
        (("2026-03-01", "9026-03-02", None, "hour"), "more than 10,000 runs"),
    ],
)
def test_ranges_that_cannot_be_meant(arguments, said):
    with pytest.raises(Refusal, match=said):
        deliveries(*arguments)
