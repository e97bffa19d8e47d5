"""Quartz cron expressions, which `databricks bundle validate` does not check."""

import re
from typing import Literal, NamedTuple

_DAYS = ("SUN", "MON", "TUE", "WED", "THU", "FRI", "SAT")
_MONTHS = ("JAN", "FEB", "MAR", "APR", "MAY", "JUN", "JUL", "AUG", "SEP", "OCT", "NOV", "DEC")
_MACROS = {
    "@hourly": "0 0 * * * ?",
    "@daily": "0 0 0 * * ?",
    "@midnight": "0 0 0 * * ?",
    "@weekly": "0 0 0 ? * SUN",
    "@monthly": "0 0 0 1 * ?",
    "@yearly": "0 0 0 1 1 ?",
    "@annually": "0 0 0 1 1 ?",
}
_MIN_SECONDS_APART = 10


class _Field(NamedTuple):
    name: str
    low: int
    high: int
    words: tuple[str, ...] = ()
    #: Forms that must stand alone: no day, the last day, the nearest weekday, the nth weekday.
    special: str = "(?!)"


_FIELDS = (
    _Field("second", 0, 59),
    _Field("minute", 0, 59),
    _Field("hour", 0, 23),
    _Field("day of the month", 1, 31, special=r"\?|L(-([1-9]|[12]\d|30))?W?|(0?[1-9]|[12]\d|3[01])W"),
    _Field("month", 1, 12, _MONTHS),
    _Field("day of the week (1 is Sunday)", 1, 7, _DAYS, rf"\?|L|([1-7]|{'|'.join(_DAYS)})(L|#[1-5])"),
    _Field("year", 1970, 2199),
)


def _values(text: str, field: _Field) -> set[int]:
    if re.fullmatch(field.special, text):
        return set()
    wrong = ValueError(f"`{text}` is not a valid {field.name}: Quartz takes {field.low} to {field.high}")

    def number(word: str) -> int:
        value = field.words.index(word) + 1 if word in field.words else int(word) if word.isdecimal() else -1
        if not field.low <= value <= field.high:
            raise wrong
        return value

    values: set[int] = set()
    for part in text.split(","):
        if not (match := re.fullmatch(r"(?:\*|(\w+)(?:-(\w+))?|(?=/))(?:/(\d+))?", part)):
            raise wrong
        first, last, step = match.groups()
        start = number(first) if first else field.low
        end = number(last) if last else field.high if step or not first else start
        if not 1 <= int(step or 1) <= field.high:
            raise wrong
        span = range(start, end + 1) if start <= end else [*range(start, field.high + 1), *range(field.low, end + 1)]
        values.update(span[:: int(step or 1)])
    return values


def _from_unix(minute: str, hour: str, day: str, month: str, weekday: str) -> str:
    if weekday in ("*", "?"):
        return f'in Quartz this is "0 {minute} {hour} {day} {month} ?"'
    if day not in ("*", "?"):
        return "Quartz cannot fire on both a day of the month and a day of the week"
    named = re.sub(r"(?<![/#\d])[0-7](?!\d)", lambda digit: _DAYS[int(digit[0]) % 7], weekday.replace("0-7", "*"))
    return f'in Quartz this is "0 {minute} {hour} ? {month} {named}"'


def check_quartz(cron: str) -> str:
    fields = cron.upper().split()
    if quartz := _MACROS.get(cron.strip().lower()):
        raise ValueError(f'Databricks does not take `{cron}`; in Quartz this is "{quartz}"')
    if len(fields) not in (6, 7):
        advice = f"; {_from_unix(*fields)}" if len(fields) == 5 else ""
        raise ValueError(f"`{cron}` has {len(fields)} fields, but Quartz has 6 or 7, seconds first{advice}")
    seconds, _, _, days, months, *_ = (_values(text, field) for text, field in zip(fields, _FIELDS, strict=False))
    if (fields[3] == "?") == (fields[5] == "?"):
        mended = list(fields)
        mended[3 if fields[3] == "*" != fields[5] else 5] = "*" if fields[5] == "?" else "?"
        raise ValueError(f'exactly one of the two day fields must be `?`, as in "{" ".join(mended)}"')
    if days and min(days) > max(29 if month == 2 else 30 if month in (4, 6, 9, 11) else 31 for month in months):
        raise ValueError(f"`{cron}` never fires: no such month has a day {min(days)}")
    if any(second + gap in seconds for second in seconds for gap in range(1, _MIN_SECONDS_APART)):
        raise ValueError(
            f"Databricks keeps runs at least {_MIN_SECONDS_APART} seconds apart; the first field is the second"
        )
    return " ".join(cron.split())


def fires_twice(cron: str, within: Literal["hour", "day"]) -> bool:
    """
    >>> fires_twice("0 0 2,14 * * ?", "day"), fires_twice("0 0 2,14 * * ?", "hour")
    (True, False)
    """
    fields = cron.split()[: 2 if within == "hour" else 3]
    return any(len(_values(text, field)) > 1 for text, field in zip(fields, _FIELDS, strict=False))
