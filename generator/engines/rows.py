"""Rows as a text table or as JSON."""

import json
import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import date, datetime
from decimal import Decimal
from typing import Any

from rich.cells import cell_len

from generator.runtime.settings import UTC


def fetch(frame: Any) -> list[dict[str, Any]]:
    """A DataFrame's rows. Timestamps are in UTC, where pyspark would give this machine's time without saying so."""
    names: list[str] = []
    for position, name in enumerate(frame.columns, 1):
        if name in names:  # A join can give two columns one name.
            name = f"{name}_{position}"
        names.append(name)
    if names != frame.columns:
        frame = frame.toDF(*names)
    schema = frame.schema
    return [_plain(row, schema) for row in frame.collect()]


def _plain(value: Any, kind: Any) -> Any:
    if value is None:
        return None
    if hasattr(kind, "fields"):  # a row or a struct
        return {field.name: _plain(item, field.dataType) for field, item in zip(kind.fields, value, strict=True)}
    if hasattr(kind, "elementType"):  # an array
        return [_plain(item, kind.elementType) for item in value]
    if hasattr(kind, "valueType"):  # a map
        return {key: _plain(item, kind.valueType) for key, item in value.items()}
    if kind.typeName() == "timestamp":
        return value.astimezone(UTC).replace(tzinfo=None)
    return value


def as_json(value: Any) -> str:
    """Like `json.dumps`, but a decimal is a number with all its digits, and the output is always valid JSON."""
    if isinstance(value, Mapping):
        return "{" + ", ".join(f"{as_json(_text(key))}: {as_json(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list | tuple):
        return "[" + ", ".join(map(as_json, value)) + "]"
    if isinstance(value, Decimal):
        return f"{value:f}"
    # JSON has no NaN or infinity, so those become text, like dates.
    if value is None or isinstance(value, int) or (isinstance(value, float) and math.isfinite(value)):
        return json.dumps(value)
    return json.dumps(_text(value), ensure_ascii=False)


def json_lines(rows: Iterable[Mapping[str, Any]]) -> str:
    """A JSON list with a row on each line."""
    body = ",\n  ".join(map(as_json, rows))
    return f"[\n  {body}\n]" if body else "[]"


def text_table(rows: Sequence[Mapping[str, Any]], columns: Sequence[str] = ()) -> str:
    """Aligned columns, with numbers to the right. Nothing is cut or wrapped, so the output can be searched."""
    if rows:
        columns = list(rows[0])
    lines: list[list[str]] = [[] for _ in range(len(rows) + 2)]  # The heading and its rule come first.
    for name in columns:
        for line, cell in zip(lines, _aligned(name, [row[name] for row in rows]), strict=True):
            line.append(cell)
    return "\n".join("  ".join(line).rstrip() for line in lines)


def _aligned(name: str, values: list[Any]) -> Iterator[str]:
    """One column from top to bottom."""
    heading = _visible(name)
    cells = [_visible(_text(value)) for value in values]
    width = max(map(cell_len, [heading, *cells]))  # On a terminal some characters are two cells wide.
    is_numeric = any(type(value) in (int, float, Decimal) for value in values)
    for cell in (heading, "-" * width, *cells):
        padding = " " * (width - cell_len(cell))
        yield padding + cell if is_numeric else cell + padding


def _text(value: Any) -> str:
    if value is None:
        return "NULL"
    if isinstance(value, bool | Decimal | Mapping | list):
        return as_json(value)
    if isinstance(value, date | datetime):
        return value.isoformat()
    if isinstance(value, bytes | bytearray):
        return value.hex()
    return str(value)


def _visible(text: str) -> str:
    return "".join(character if character.isprintable() else repr(character)[1:-1] for character in text)
