"""Finds a stage's fields in the parts of a delivery."""

from __future__ import annotations

import unicodedata
from collections.abc import Collection, Mapping, Sequence
from typing import TYPE_CHECKING

from .errors import RunError
from .generated import GeneratedTable
from .sources import Part
from .sql import literal, quoted

if TYPE_CHECKING:
    from pyspark.sql import DataFrame


def delivered_fields(
    table: GeneratedTable, parts: Sequence[Part], fields: Mapping[str, str], optional: Collection[str]
) -> DataFrame:
    """The rows of all parts, with each of the source's `fields` under its column's name."""
    delivery = _fields(parts[0], fields, optional, table.types)
    for part in parts[1:]:
        delivery = delivery.union(_fields(part, fields, optional, table.types))
    return delivery


def _fields(part: Part, fields: Mapping[str, str], optional: Collection[str], types: Mapping[str, str]) -> DataFrame:
    header = [_plain(name) for name in part.header]
    if not header and part.rows.isEmpty():  # JSON without records has no way to name its fields.
        optional = fields
    rows = part.rows.toDF(*(f"field_{number}" for number in range(len(header))))
    values = []
    for column, field in fields.items():
        found = [rows.dtypes[number] for number, name in enumerate(header) if name == _plain(field)]
        if len(found) > 1:
            raise RunError(f"{part.origin} has {len(found)} columns named `{field}`")
        if not found and column not in optional:
            others = ", ".join(part.header)
            advice = f"name it with `from`, or mark it `optional` if some deliveries lack it{part.advice}"
            raise RunError(f"{part.origin} has no column `{field}`, only: {others}; {advice}")
        value, kind = found[0] if found else ("CAST(NULL AS STRING)", "string")
        if kind.startswith(("struct", "array", "map")):
            value = f"to_json({value})"
        elif kind == "string" and (part.padded or types[column] != "string"):
            value = f"nullif(trim({value}), '')"
        values.append(f"{value} AS {quoted(column)}")
    if part.padded:  # Spreadsheets save rows of nothing but delimiters.
        rows = rows.where(" OR ".join(f"trim({name}) <> ''" for name in rows.columns))
    return rows.selectExpr(*values, f"{literal(part.origin)} AS gen_origin")


def _plain(name: str) -> str:
    """
    >>> _plain("\\ufeff Order  Date ")
    'order date'
    """
    return " ".join(unicodedata.normalize("NFC", name).lstrip("\ufeff").strip('"').lower().split())
