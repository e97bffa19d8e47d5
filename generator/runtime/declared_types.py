"""Holds a generated load's query to the types that its metadata declares, and to the hashes that it has stored."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from .column_types import type_name
from .conversions import conversion, converted, round_trip
from .run import Run
from .sql import Sql, literal, quoted

if TYPE_CHECKING:
    from pyspark.sql import DataFrame


def in_declared_types(rows: DataFrame, types: Mapping[str, str]) -> DataFrame:
    """The type of a user's expression is known only now. A value that the declared type would change is a fault."""
    conversions = {}
    for field in rows.schema.fields:
        wanted = types.get(field.name)
        if wanted and wanted != type_name(field.dataType):
            advice = "declare a type that holds it exactly, or round or cast it in the column's `sql`"
            after = literal(f'" in the column `{field.name}` is no {wanted}; {advice}')
            conversions[field.name] = conversion(quoted(field.name), field.dataType, wanted, literal('"'), after)
    if not conversions:
        return rows
    return converted(rows, conversions)


def hashed_as_before(run: Run, query: str, types: Mapping[str, str], earlier: Mapping[str, Sequence[str]]) -> str:
    """The query, changed so that a widened column is hashed in the first of its earlier types that holds the value.

    Every hash profile takes the text of a number as `CAST(column AS STRING)`, where 1.50 would now be 1.5000.
    """
    if not earlier:
        return query
    text = run.filled(query)
    for name, kinds in earlier.items():
        column = quoted(name)
        forms = [f"CAST({round_trip(column, types[name], kind)} AS STRING)" for kind in kinds]
        present = f"CAST({column} AS STRING)"
        text = text.replace(present, f"coalesce({', '.join(forms)}, {present})")
    return Sql(text)
