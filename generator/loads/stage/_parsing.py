"""The SQL that turns a delivered value into its declared type, and gives null where it would have to guess."""

import re
from typing import NamedTuple

from generator.loads.common.columns import FLOATS, WHOLE_NUMBERS
from generator.loads.stage._sources import Notation
from generator.runtime.sql import literal


class Parser(NamedTuple):
    sql: str
    #: What a value that fails is not, for the message.
    expected: str


def parser(value: str, kind: str, notation: Notation | None, pattern: str | None) -> Parser:
    """`notation` is None where the source has types of its own.

    >>> parser("born", "date", Notation(date_format="d.M.yyyy"), None)
    Parser(sql="CAST(try_to_timestamp(born, 'd.M.yyyy') AS date)", expected='date as d.M.yyyy')
    """
    text = value if notation else f"CAST({value} AS STRING)"
    if kind == "string":
        return Parser(text, kind)
    if kind in ("date", "timestamp"):
        if notation and not pattern:
            pattern = notation.date_format if kind == "date" else notation.timestamp_format
        if pattern:
            return Parser(f"CAST(try_to_timestamp({text}, {literal(pattern)}) AS {kind})", f"{kind} as {pattern}")
        if notation:  # A cast alone would take `2026` for a date, and ignore whatever follows one.
            shape = "^[0-9]{4}-[0-9]{2}-[0-9]{2}" + ("$" if kind == "date" else "([T ][0-9]{2}:[0-9]{2}|$)")
            sql = f"CASE WHEN {text} RLIKE '{shape}' THEN try_cast({text} AS {kind}) END"
            return Parser(sql, f"{kind} as yyyy-MM-dd{' HH:mm:ss' * (kind != 'date')}; see `{kind}_format`")
    if kind in WHOLE_NUMBERS or (notation and kind.startswith(("decimal", *FLOATS))):
        return _number(text, kind, notation or Notation(), bool(notation))
    return Parser(f"try_cast({value} AS {kind})", kind)


def _number(text: str, kind: str, notation: Notation, is_text: bool) -> Parser:
    """A cast alone would round away digits, and with `decimal: ","` take the point of 1.234 for the decimal mark."""
    mark, group = notation.decimal, notation.thousands
    whole = f"([0-9]*|[1-9][0-9]{{0,2}}([{group}][0-9]{{3}})+)" if group else "[0-9]*"
    plain = f"replace({text}, {literal(group)}, '')" if group else text
    plain = plain if mark == "." else f"replace({plain}, ',', '.')"
    point = "[.]" if mark == "." else mark
    if kind in FLOATS:
        shape = f"{whole}({point}[0-9]*)?([eE][+-]?[0-9]+)?"
    elif kind in WHOLE_NUMBERS:
        shape, plain = f"{whole}({point}0*)?", f"split_part({plain}, '.', 1)"
    else:
        shape = f"{whole}({point}[0-9]{{0,{re.findall('[0-9]+', kind)[1]}}}0*)?"
    test = f"{text} RLIKE {literal(f'^[+-]?{shape}$')} AND {text} RLIKE '[0-9]'"
    marks = f' with the decimal mark "{mark}"' if kind not in WHOLE_NUMBERS else ""
    grouped = "; see `decimal` and `thousands`" if is_text else ""
    return Parser(f"CASE WHEN {test} THEN try_cast({plain} AS {kind}) END", kind + marks + grouped)
