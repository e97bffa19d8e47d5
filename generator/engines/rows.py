"""Rows as a text table or as JSON."""

import json
import math
from collections.abc import Iterable, Mapping, Sequence
from datetime import date, datetime
from decimal import Decimal
from typing import Any

from rich.cells import cell_len

from generator.runtime.settings import UTC


def fetch(frame: Any) -> list[dict[str, Any]]:
    """A DataFrame's rows. Timestamps are in UTC, where pyspark would give this machine's time without saying so."""

    def plain(value: Any, kind: Any) -> Any:
        if value is None:
            return None
        if hasattr(kind, "fields"):
            return {field.name: plain(item, field.dataType) for field, item in zip(kind.fields, value, strict=True)}
        if hasattr(kind, "elementType"):
            return [plain(item, kind.elementType) for item in value]
        if hasattr(kind, "valueType"):
            return {key: plain(item, kind.valueType) for key, item in value.items()}
        return value.astimezone(UTC).replace(tzinfo=None) if kind.typeName() == "timestamp" else value

    names: list[str] = []
    for name in frame.columns:  # A join can give two columns one name.
        names.append(f"{name}_{len(names) + 1}" if name in names else name)
    frame = frame if names == frame.columns else frame.toDF(*names)
    schema = frame.schema
    return [plain(row, schema) for row in frame.collect()]


def as_json(value: Any) -> str:
    """Like `json.dumps`, but a decimal is a number with all its digits, and the output is always valid JSON."""
    if isinstance(value, Mapping):
        return "{" + ", ".join(f"{as_json(_text(key))}: {as_json(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list | tuple):
        return "[" + ", ".join(map(as_json, value)) + "]"
    if isinstance(value, Decimal):
        return f"{value:f}"
    native = value is None or isinstance(value, int) or (isinstance(value, float) and math.isfinite(value))
    return json.dumps(value if native else _text(value), ensure_ascii=False)


def json_lines(rows: Iterable[Mapping[str, Any]]) -> str:
    """A JSON list with a row on each line."""
    body = ",\n  ".join(map(as_json, rows))
    return f"[\n  {body}\n]" if body else "[]"


def text_table(rows: Sequence[Mapping[str, Any]], columns: Sequence[str] = ()) -> str:
    """Aligned columns, with numbers to the right. Nothing is cut or wrapped, so the output can be searched."""
    lines: list[list[str]] = [[] for _ in range(len(rows) + 2)]
    for name in rows[0] if rows else columns:
        cells = [_visible(name), *(_visible(_text(row[name])) for row in rows)]
        width = max(map(cell_len, cells))
        numeric = any(type(row[name]) in (int, float, Decimal) for row in rows)
        for line, cell in zip(lines, [cells[0], "-" * width, *cells[1:]], strict=True):
            padding = " " * (width - cell_len(cell))
            line.append(padding + cell if numeric else cell + padding)
    return "\n".join("  ".join(line).rstrip() for line in lines)


def _text(value: Any) -> str:
    if value is None:
        return "NULL"
    if isinstance(value, bool | Decimal | Mapping | list):
        return as_json(value)
    if isinstance(value, date | datetime):
        return value.isoformat()
    return value.hex() if isinstance(value, bytes | bytearray) else str(value)


def _visible(text: str) -> str:
    return "".join(character if character.isprintable() else repr(character)[1:-1] for character in text)
