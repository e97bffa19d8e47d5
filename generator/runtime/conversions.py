"""The one rule for types, as SQL: a value takes another type only if it stays the same value, and else is a fault."""

from __future__ import annotations

import json
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

from .column_types import FLOATS, WHOLE_NUMBERS, holds, is_number, is_text, members, type_name
from .parsing import Notation, all_digits, parsed, point_position, significant_digits
from .sql import literal, quoted

if TYPE_CHECKING:
    from pyspark.sql import DataFrame

#: The column that says why a row must not be stored.
FAULT = "gen_fault"
_TIMES = ("date", "timestamp", "timestamp_ntz")


class Conversion(NamedTuple):
    """How a column gets its type."""

    #: SQL for the value in that type. It is null where the value would change.
    value: str
    #: SQL for the value as it was given, as text. None if no value can change.
    given: str | None = None
    #: SQL for the text that stands before and after a changed value in the message.
    before: str = "''"
    after: str = "''"

    def fault(self) -> str:
        """The branch of a CASE that gives the message."""
        message = f"concat({self.before}, {self.given}, {self.after})"
        return f"WHEN {self.value} IS NULL AND {self.given} IS NOT NULL THEN {message}"


def converted(rows: DataFrame, conversions: Mapping[str, Conversion]) -> DataFrame:
    """The rows with these columns converted, and with `gen_fault` set where a value did not survive."""
    inner, outer, faults = [], [], []
    for number, name in enumerate(rows.columns):
        conversion = conversions.get(name, Conversion(quoted(name)))
        inner.append(f"{conversion.value} AS {quoted(name)}")
        if name != FAULT:
            outer.append(quoted(name))
        if conversion.given:
            given = f"gen_given_{number}"
            inner.append(f"{conversion.given} AS {given}")
            faults.append(conversion._replace(value=quoted(name), given=given).fault())
    fault = FAULT if FAULT in rows.columns else "CAST(NULL AS STRING)"
    if faults:
        fault = f"CASE {' '.join(faults)} ELSE {fault} END"
    # In two steps, so that the SQL of each conversion stands once and not again in its fault.
    return rows.selectExpr(*inner).selectExpr(*outer, f"{fault} AS {FAULT}")


def conversion(value: str, given: Any, wanted: str, before: str, after: str) -> Conversion:
    """From the pyspark type `given`. `before` and `after` are SQL, for the message about a value that would change."""
    kind = type_name(given)
    if kind == wanted:
        return Conversion(value)
    if _never_changes(kind, wanted):
        return Conversion(f"CAST({value} AS {wanted})")
    if kind == "binary" and is_text(wanted):  # Not all bytes are UTF-8.
        return Conversion(f"try_cast({value} AS {wanted})", f"hex({value})", before, after)
    if is_text(wanted):
        return Conversion(as_text(value, given))
    text = as_text(value, given)
    if is_text(kind):
        text = trimmed(value)
    return Conversion(_exactly(value, text, kind, wanted), text, before, after)


def trimmed(text: str) -> str:
    return f"nullif(trim({text}), '')"


def round_trip(value: str, kind: str, wanted: str) -> str:
    """The value in the wanted type, if casting it back gives the same."""
    cast = f"try_cast({value} AS {wanted})"
    return f"CASE WHEN try_cast({cast} AS {kind}) = {value} THEN {cast} END"


def as_text(value: str, given: Any) -> str:
    """The same text on every engine."""
    if members(given):
        return _json(value, given, 0)
    if type_name(given) in FLOATS:
        return _float_text(value)
    return f"CAST({value} AS STRING)"


def _never_changes(kind: str, wanted: str) -> bool:
    if kind == "boolean" and is_number(wanted):
        return True
    if is_text(kind) and wanted == "binary":
        return True
    return holds(wanted, kind)


def _exactly(value: str, text: str, kind: str, wanted: str) -> str:
    """SQL for the value in the wanted type, or null where it would change. `text` is SQL for the value as text."""
    by_its_text = parsed(text, wanted, Notation())
    if (kind, wanted) == ("timestamp_ntz", "timestamp"):  # The session's zone may not have that time.
        return f"CASE WHEN CAST(CAST({value} AS timestamp) AS STRING) = {text} THEN CAST({value} AS timestamp) END"
    if kind in _TIMES and wanted in _TIMES:
        return round_trip(value, kind, wanted)
    if is_text(kind) and wanted in FLOATS:
        special = f"CASE WHEN {text} IN ('NaN', 'Infinity', '-Infinity') THEN CAST({text} AS {wanted}) END"
        return f"coalesce({by_its_text}, {special})"
    if not is_number(kind):
        return by_its_text
    if wanted == "boolean":
        return f"CASE WHEN {value} = 0 THEN false WHEN {value} = 1 THEN true END"
    if kind in FLOATS and wanted == "bigint":  # Spark casts 2^63 to the largest bigint, and that back to 2^63.
        return f"CASE WHEN {value} < {2**63}D THEN {round_trip(value, kind, wanted)} END"
    if wanted in WHOLE_NUMBERS or wanted == "timestamp":  # A number counts the seconds since 1970.
        return round_trip(value, kind, wanted)
    if kind in FLOATS and wanted in FLOATS:  # NaN and infinity are no text that parses.
        return f"coalesce({round_trip(value, kind, wanted)}, {by_its_text})"
    if kind in FLOATS or wanted in FLOATS or not is_number(wanted):
        # The double 0.1 is the decimal 0.1 by its digits, though not by its bits.
        return parsed(f"CAST({value} AS STRING)", wanted, Notation())
    return round_trip(value, kind, wanted)


def _float_text(value: str) -> str:
    """As Java prints it, and so Spark. Other engines agree on the digits, but not on when to use an exponent."""
    text = f"CAST({value} AS STRING)"
    figures = significant_digits(text)
    leading_zeros = f"length(regexp_extract({all_digits(text)}, '^(0*)', 1))"
    scientific = (
        f"concat(regexp_extract({text}, '^(-?)', 1), substr({figures}, 1, 1), '.', "
        f"coalesce(nullif(substr({figures}, 2), ''), '0'), 'E', "
        f"CAST({point_position(text)} - {leading_zeros} - 1 AS STRING))"
    )
    needs_exponent = f"{text} RLIKE '[0-9][eE]|^-?([0-9]{{8}}|0[.]000)'"
    return f"CASE WHEN {needs_exponent} THEN {scientific} ELSE {text} END"


def _json(value: str, given: Any, depth: int) -> str:
    """`to_json` leaves nulls out, cuts timestamps to milliseconds, and writes decimals as its engine likes."""
    kind, item = type_name(given), f"gen_item_{depth}"

    def member(sql: str, of_type: Any) -> str:
        return f"coalesce({_json(sql, of_type, depth + 1)}, 'null')"

    if hasattr(given, "fields"):
        pairs = []
        for field in given.fields:
            key = literal(json.dumps(field.name, ensure_ascii=False) + ":")
            pairs.append(f"concat({key}, {member(f'{value}.{quoted(field.name)}', field.dataType)})")
        text = f"concat('{{', concat_ws(',', {', '.join(pairs)}), '}}')"
    elif hasattr(given, "elementType"):
        text = f"concat('[', array_join(transform({value}, {item} -> {member(item, given.elementType)}), ','), ']')"
    elif hasattr(given, "keyType"):
        key = _json_string(as_text(f"{item}.key", given.keyType))
        pair = f"concat({key}, ':', {member(f'{item}.value', given.valueType)})"
        text = f"concat('{{', array_join(transform(map_entries({value}), {item} -> {pair}), ','), '}}')"
    elif kind in FLOATS:  # JSON has no number for NaN and infinity.
        return f"regexp_replace({_float_text(value)}, '^([^0-9]+)$', '\"$1\"')"
    elif is_number(kind) or kind == "boolean":
        return f"CAST({value} AS STRING)"
    elif kind.startswith("timestamp"):
        pattern = "yyyy-MM-dd'T'HH:mm:ss.SSSSSS" + ("XXX" if kind == "timestamp" else "")
        time = f"regexp_replace(date_format({value}, {literal(pattern)}), '([.][0-9]{{3}})000', '$1')"
        return f"concat('\"', {time}, '\"')"
    else:
        text = _json_string(value)
    return f"CASE WHEN {value} IS NOT NULL THEN {text} END"


def _json_string(value: str) -> str:
    return f"regexp_extract(to_json(array({value})), '(?s)^.(.*).$', 1)"
