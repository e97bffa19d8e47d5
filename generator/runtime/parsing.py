"""The SQL that reads a text as a value of some type. It gives null where it would have to guess or to round."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass, field

from .column_types import FLOATS, WHOLE_NUMBERS, digits, is_number
from .sql import literal

_DAY = "[0-9]{4}-[0-9]{1,2}-[0-9]{1,2}"
#: A second has six decimals in a timestamp, and both engines cut off any more.
_BELOW_MICROSECONDS = "[.,][0-9]{6}0*[1-9]"
#: Two numbers that differ only after so many digits are the same double.
_DOUBLE_DIGITS = 17
_DOUBLE_RANGE = "BETWEEN 2.2250738585072014E-308 AND 1.7976931348623157E308"


@dataclass(frozen=True)
class Notation:
    """How a source writes numbers and times."""

    decimal: str = "."
    thousands: str | None = None
    #: The Spark pattern of each date or timestamp column that is not in ISO 8601.
    formats: Mapping[str, str] = field(default_factory=dict)


def parsed(text: str, kind: str, notation: Notation, pattern: str | None = None, time_zone: str = "UTC") -> str:
    """`text` is a SQL expression, without spaces around its value."""
    if kind == "date":
        return _date(text, pattern)
    if kind.startswith("timestamp"):
        return _timestamp(text, kind, pattern, time_zone)
    if kind in FLOATS:
        return _float(text, kind, notation)
    if is_number(kind):
        return _exact_number(text, kind, notation)
    return f"try_cast({text} AS {kind})"


def expected(kind: str, notation: Notation, pattern: str | None) -> str:
    """What a text that does not parse should have been, for a message."""
    if pattern:
        return f"{kind} as {pattern}"
    if kind == "date":
        return "date as yyyy-MM-dd; see `date_format`"
    if kind == "timestamp":
        return "timestamp as yyyy-MM-dd HH:mm:ss.SSSSSS; see `timestamp_format` and `time_zone`"
    if kind in WHOLE_NUMBERS:
        return f"{kind}; declare a type that holds it exactly, or see `decimal` and `thousands`"
    if is_number(kind):
        advice = "declare a type that holds it exactly, or see `decimal` and `thousands`"
        return f'{kind} with the decimal mark "{notation.decimal}"; {advice}'
    return kind


def all_digits(number: str) -> str:
    """The digits of a number's text, without its sign, its point and its exponent."""
    return f"regexp_replace({number}, '[eE].*|[^0-9]', '')"


def significant_digits(number: str) -> str:
    return f"regexp_replace({all_digits(number)}, '^0+|0+$', '')"


def point_position(number: str) -> str:
    """How many of `all_digits` stand before the point, once the exponent has moved it."""
    written = f"length(regexp_extract({number}, '^[+-]?([0-9]*)', 1))"
    return f"{written} + coalesce(try_cast(regexp_extract({number}, '[eE](.+)', 1) AS INT), 0)"


def _date(text: str, pattern: str | None) -> str:
    if not pattern:
        # A cast alone would take `2026` for a date, and ignore whatever follows one.
        midnight = f"regexp_extract({text}, '^({_DAY})[T ]00:00(:00([.]0+)?)?Z?$', 1)"
        return f"try_cast(CASE WHEN {text} RLIKE '^{_DAY}$' THEN {text} ELSE {midnight} END AS date)"
    time = f"try_to_timestamp({text}, {literal(pattern)})"
    if _has_letter(pattern, "HhKkms"):
        return f"CASE WHEN date_trunc('DAY', {time}) = {time} THEN CAST({time} AS date) END"
    return f"CAST({time} AS date)"


def _timestamp(text: str, kind: str, pattern: str | None, time_zone: str) -> str:
    if pattern:
        time = f"try_to_timestamp({text}, {literal(pattern)})"
        is_local = _has_letter(pattern, "HhKk") and not _has_letter(pattern, "VzOXxZ")
        # `to_timestamp_ntz` raises an error where the text does not parse.
        clock = f"CASE WHEN {time} IS NOT NULL THEN to_timestamp_ntz({text}, {literal(pattern)}) END"
        unmoved = f"CAST({time} AS STRING) = CAST({clock} AS STRING)" if is_local else None
        tests = []
    else:
        time = f"try_cast({text} AS {kind})"
        clock = f"regexp_extract({text}, '^{_DAY}[T ]0?([0-9]+:[0-9]+)[0-9:.]*$', 1)"
        unmoved = f"{clock} IN ('', date_format({time}, 'H:mm'))"
        tests = [f"{text} RLIKE '^{_DAY}([T ][0-9]{{1,2}}:[0-9]{{2}}|$)'"]
    if kind == "timestamp_ntz":  # A cast would drop an offset or a zone.
        tests.append(f"{text} RLIKE '^{_DAY}([T ][0-9:.]+)?$'")
    if not pattern or "SSSSSSS" in pattern:
        tests.append(f"NOT {text} RLIKE '{_BELOW_MICROSECONDS}'")
    if unmoved and time_zone != "UTC":  # A time in the hour that the clocks skip in spring would move to the next.
        tests.append(unmoved)
    if not tests:
        return time
    return f"CASE WHEN {' AND '.join(tests)} THEN {time} END"


def _has_letter(pattern: str, letters: str) -> bool:
    return bool(set(re.sub("'.*?'", "", pattern)) & set(letters))


def _exact_number(text: str, kind: str, notation: Notation) -> str:
    """A cast alone would round away digits, and with `decimal: ","` take the point of 1.234 for the decimal mark."""
    room, number = digits(kind), _in_sql_notation(text, notation)
    assert room
    fitting = f"^[+-]?{_whole_part(notation)}([{notation.decimal}][0-9]{{0,{room.scale}}}0*)?$"
    if kind in WHOLE_NUMBERS:
        usual, kept = f"split_part({number}, '.', 1)", "^0*([0-9]+)[.]0*$"
    else:
        usual, kept = number, f"^0*([0-9]+[.][0-9]{{0,{room.scale}}})0*$"
    # Casts round an exponent form or refuse it, so its point is moved within its digits, with zeros on both sides.
    padded = f"concat(repeat('0', 100), {all_digits(number)}, repeat('0', 100))"
    moved = f"overlay({padded} PLACING '.' FROM 101 + {point_position(number)} FOR 0)"
    written_out = f"concat(regexp_extract({text}, '^(-?)', 1), regexp_extract({moved}, '{kept}', 1))"
    return (
        f"CASE WHEN {text} RLIKE {literal(fitting)} THEN try_cast({usual} AS {kind}) "
        f"WHEN {text} RLIKE {_any_number(notation, '0*[0-9]{1,2}')} THEN try_cast({written_out} AS {kind}) END"
    )


def _float(text: str, kind: str, notation: Notation) -> str:
    """No float is exactly 0.1. So a value counts as kept if the float gives back the digits that were delivered."""
    number = _in_sql_notation(text, notation)
    value, as_double = f"try_cast({number} AS {kind})", f"try_cast({number} AS double)"
    usual = literal(f"^[+-]?{_whole_part(notation)}([{notation.decimal}][0-9]*)?$")
    count = f"length({significant_digits(number)})"
    kept = f"{count} <= {_DOUBLE_DIGITS} AND abs({as_double}) {_DOUBLE_RANGE}"
    if kind == "float":
        last_digit = f"power(10, floor(log10(abs({as_double}))) - {count} + 1)"
        kept += f" AND abs(CAST({value} AS double) - {as_double}) <= 0.5000001D * {last_digit}"
    is_whole = f"{number} RLIKE '^[+-]?[0-9]{{1,18}}([.]0*)?$'"
    same_whole = f"try_cast({value} AS bigint) = try_cast(split_part({number}, '.', 1) AS bigint)"
    return (
        f"CASE WHEN length({text}) <= {FLOATS[kind]} AND {text} RLIKE {usual} THEN {value} "
        f"WHEN NOT {text} RLIKE {_any_number(notation, '[0-9]+')} THEN NULL "
        f"WHEN {is_whole} THEN CASE WHEN {same_whole} THEN {value} END "
        f"WHEN {count} = 0 THEN {value} WHEN {kept} THEN {value} END"
    )


def _whole_part(notation: Notation) -> str:
    if notation.thousands:
        return f"([0-9]+|[1-9][0-9]{{0,2}}([{notation.thousands}][0-9]{{3}})+)"
    return "[0-9]+"


def _any_number(notation: Notation, exponent: str) -> str:
    mark = f"[{notation.decimal}]"
    return literal(f"^[+-]?({_whole_part(notation)}({mark}[0-9]*)?|{mark}[0-9]+)([eE][+-]?{exponent})?$")


def _in_sql_notation(text: str, notation: Notation) -> str:
    if notation.thousands:
        text = f"replace({text}, {literal(notation.thousands)}, '')"
    if notation.decimal != ".":
        text = f"replace({text}, {literal(notation.decimal)}, '.')"
    return text
