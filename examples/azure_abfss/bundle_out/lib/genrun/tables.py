"""Creating Delta tables and writing to them. Every name here is already quoted, and every write is one commit."""

from __future__ import annotations

import random
import re
import time
import uuid
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from .errors import RunError
from .sql import literal, quoted

if TYPE_CHECKING:
    from pyspark.sql import DataFrame, SparkSession

_RACE = re.compile(
    r"already.?exists|concurrent|(protocol|metadata).?changed|non.?empty.location|failed to commit", re.I
)
_NEEDS_MAPPING = re.compile(r"[ ,;{}()\n\t=]")
COLUMN_MAPPING = "delta.columnMapping.mode"


def despite_races(action: Callable[[], object]) -> None:
    """Repeats an action that lost to another load: even CREATE ... IF NOT EXISTS can."""
    for pause in (0.1, 0.2, 0.5, 1, 2, 4, None):
        try:
            action()
            return
        except Exception as error:
            if pause is None or not _RACE.search(f"{type(error).__name__} {error}"):
                raise
            time.sleep(pause * random.uniform(0.5, 1.5))


def create_schema(spark: SparkSession, schema: str) -> None:
    # IF NOT EXISTS alone would need the CREATE SCHEMA privilege even where the schema is there.
    if not spark.catalog.databaseExists(schema):
        despite_races(lambda: spark.sql(f"CREATE SCHEMA IF NOT EXISTS {schema}").collect())


def columns_of(spark: SparkSession, table: str) -> dict[str, str] | None:
    """A table's columns and their types, in order; None if there is no such table."""
    return column_types(spark.table(table)) if spark.catalog.tableExists(table) else None


def column_types(rows: DataFrame) -> dict[str, str]:
    """Like `dtypes`, but fit for DDL: the names of a struct's fields are quoted."""

    def ddl(kind: Any) -> str:
        if hasattr(kind, "fields"):
            return f"struct<{','.join(f'{quoted(field.name)}:{ddl(field.dataType)}' for field in kind.fields)}>"
        if hasattr(kind, "elementType"):
            return f"array<{ddl(kind.elementType)}>"
        if hasattr(kind, "keyType"):
            return f"map<{ddl(kind.keyType)},{ddl(kind.valueType)}>"
        return str(kind.simpleString())

    return {field.name: ddl(field.dataType) for field in rows.schema.fields}


def ensure_table(spark: SparkSession, table: str, columns: Mapping[str, str], **options: Any) -> dict[str, str]:
    """Creates a table, or adds in place the columns that it lacks. Returns its columns as they then are.

    `options` are those of `clauses`, and apply when the table is created. No column is dropped or changed.
    """
    present = columns_of(spark, table)
    if present is None:
        create = (
            f"CREATE TABLE IF NOT EXISTS {table} ({_definitions(columns)}) USING DELTA{clauses(columns, **options)}"
        )
        despite_races(lambda: spark.sql(create).collect())
        return dict(columns)
    known = {name.lower() for name in present}
    if added := {name: kind for name, kind in columns.items() if name.lower() not in known}:
        spark.sql(f"ALTER TABLE {table} ADD COLUMNS ({_definitions(added)})").collect()
    return present | added


def clauses(
    columns: Collection[str] = (),
    comment: str | None = None,
    properties: Mapping[str, str] | None = None,
    cluster_by: Sequence[str] = (),
) -> str:
    """What follows the name and columns in a CREATE statement."""
    spelled = {name.lower(): name for name in columns}  # CLUSTER BY is the one place where case matters.
    cluster_by = [spelled.get(name.lower(), name) for name in cluster_by]
    mapping = {COLUMN_MAPPING: "name"} if any(map(_NEEDS_MAPPING.search, columns)) else {}
    pairs = [f"{literal(key)} = {literal(value)}" for key, value in {**mapping, **(properties or {})}.items()]
    return (
        (f" CLUSTER BY ({', '.join(map(quoted, cluster_by))})" if cluster_by else "")
        + (f" COMMENT {literal(comment)}" if comment else "")
        + (f" TBLPROPERTIES ({', '.join(pairs)})" if pairs else "")
    )


def as_view(rows: DataFrame) -> str:
    """A name by which SQL can read the rows, private to the session."""
    name = f"genrun_{uuid.uuid4().hex}"
    rows.createOrReplaceTempView(name)
    return name


def replace(spark: SparkSession, table: str, rows: DataFrame, **options: Any) -> None:
    create = f"CREATE OR REPLACE TABLE {table} USING DELTA{clauses(_storable(rows), **options)}"
    spark.sql(f"{create} AS SELECT * FROM {as_view(rows)}").collect()


def replace_slice(spark: SparkSession, table: str, rows: DataFrame, where: Mapping[str, str], **options: Any) -> None:
    """Replaces the rows that have the values of `where`. Columns of `where` that the rows lack are added as text."""
    given = {name.lower() for name in rows.columns}
    rows = rows.selectExpr("*", *(f"{literal(where[name])} AS {quoted(name)}" for name in where if name not in given))
    columns = ensure_table(spark, table, _storable(rows), **options)
    condition = " AND ".join(f"{quoted(name)} <=> {literal(value)}" for name, value in where.items())
    spark.sql(f"INSERT INTO {table} REPLACE WHERE {condition} {_select(columns, rows)}").collect()


def merge(spark: SparkSession, table: str, rows: DataFrame, key: Sequence[str], **options: Any) -> None:
    # Delta notices two source rows for one key only when the key is in the table already.
    if twice := repeated(rows, key).limit(1).collect():
        example = ", ".join(f"{name} = {value}" for name, value in zip(key, twice[0], strict=False))
        raise RunError(f"{twice[0][-1]} rows have the key {example}; a merge needs one row a key")
    columns = ensure_table(spark, table, _storable(rows), **options)
    given = {name.lower() for name in rows.columns}
    match = " AND ".join(f"t.{quoted(name)} <=> s.{quoted(name)}" for name in key)
    updates = ", ".join(f"{quoted(name)} = s.{quoted(name)}" for name in columns if name.lower() in given)
    spark.sql(
        f"MERGE INTO {table} t USING ({_select(columns, rows)}) s ON {match} "
        f"WHEN MATCHED THEN UPDATE SET {updates} WHEN NOT MATCHED THEN INSERT *"
    ).collect()


def repeated(rows: DataFrame, key: Sequence[str]) -> DataFrame:
    """The keys that several rows share, each followed by their number."""
    from pyspark.sql.functions import expr

    return rows.groupBy(*map(quoted, key)).agg(expr("count(*) AS genrun_rows")).where("genrun_rows > 1")


def _definitions(columns: Mapping[str, str]) -> str:
    return ", ".join(f"{quoted(name)} {kind}" for name, kind in columns.items())


def _storable(rows: DataFrame) -> dict[str, str]:
    names = [name.lower() for name in rows.columns]
    if twice := [name for name in names if names.count(name) > 1]:
        raise RunError(f"two columns are named `{twice[0]}`; give one of them another name")
    columns = column_types(rows)
    if untyped := [name for name, kind in columns.items() if kind == "void"]:
        raise RunError(f"the column `{untyped[0]}` is a NULL of no type; write it as CAST(NULL AS STRING) or the like")
    return columns


def _select(columns: Mapping[str, str], rows: DataFrame) -> str:
    """The rows in the table's column order, with null for the columns that they no longer have."""
    given = {name.lower() for name in rows.columns}
    values = (
        f"{quoted(name) if name.lower() in given else f'CAST(NULL AS {kind})'} AS {quoted(name)}"
        for name, kind in columns.items()
    )
    return f"SELECT {', '.join(values)} FROM {as_view(rows)}"
