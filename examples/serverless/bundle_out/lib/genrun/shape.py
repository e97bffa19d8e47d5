"""Keeps a generated table in the shape that its metadata declares, and refuses a change that would harm its rows."""

from __future__ import annotations

import json
import re
from collections.abc import Mapping
from hashlib import sha256
from typing import Any

from . import tables
from .errors import RunError
from .run import Run
from .sql import literal, quoted

#: Table properties: what the stored rows depend on, and a digest of the settings that were last applied.
IDENTITY, SETTINGS = "bundlegen.identity", "bundlegen.settings"
_START_ANEW = "give the load a new `table` and backfill it"


def properties_of(run: Run, table: str) -> dict[str, str]:
    return {row[0]: row[1] for row in run.spark.sql(f"SHOW TBLPROPERTIES {table}").collect()}


def set_properties(run: Run, table: str, properties: Mapping[str, str]) -> None:
    pairs = ", ".join(f"{literal(key)} = {literal(value)}" for key, value in properties.items())
    run.spark.sql(f"ALTER TABLE {table} SET TBLPROPERTIES ({pairs})").collect()


def declare(
    run: Run, columns: Mapping[str, str], identity: Mapping[str, Any], views: Mapping[str, str], **options: Any
) -> list[str]:
    """Creates the load's table and views, or brings them up to date. Returns the columns in the table's order."""
    table, digest = run.name(), sha256(json.dumps([views, options]).encode()).hexdigest()[:16]
    properties = {**options.get("properties", {}), IDENTITY: _unredactable(identity), SETTINGS: digest}
    present, outdated = tables.columns_of(run.spark, table), False
    if present is not None:
        stored = properties_of(run, table)
        _check_identity(run, stored.get(IDENTITY), properties[IDENTITY])
        _check_columns(run, present, columns)
        outdated = stored.get(SETTINGS) != digest
    if present is None or len(present) < len(columns):
        present = tables.ensure_table(run.spark, table, columns, **{**options, "properties": properties})
    for view, query in views.items():
        # Replacing a view drops the grants on it, so one that is up to date is left alone.
        if outdated or not run.spark.catalog.tableExists(run.name(view)):
            run.spark.sql(f"CREATE OR REPLACE VIEW {run.name(view)} AS {run.filled(query)}").collect()
    if outdated:
        if comment := options.get("comment"):
            run.spark.sql(f"COMMENT ON TABLE {table} IS {literal(comment)}").collect()
        if cluster_by := options.get("cluster_by"):
            run.spark.sql(f"ALTER TABLE {table} CLUSTER BY ({', '.join(map(quoted, cluster_by))})").collect()
        set_properties(run, table, properties)  # Last, so that a crash before it leaves all of this to be done again.
    return [name.lower() for name in present]


def _unredactable(identity: Mapping[str, Any]) -> str:
    r"""As JSON without the words for which Spark hides a property's value.

    >>> print(_unredactable({"key": ["page_url"]}))
    {"key": ["page_\u0075rl"]}
    """
    text = json.dumps(identity, ensure_ascii=False)
    return re.sub(r"(?i)(?=url|secret|password|token|access).", lambda match: f"\\u{ord(match[0]):04x}", text)


def _check_identity(run: Run, stored: str | None, wanted: str) -> None:
    if stored is None:
        raise RunError(
            f"{run.table} exists, and no generated load made it; give the load another `table`. If its rows are keyed "
            f"and hashed as this load's would be, adopt it: ALTER TABLE {run.name()} SET TBLPROPERTIES "
            f"({literal(IDENTITY)} = {literal(wanted)})"
        )
    before, now = json.loads(stored), json.loads(wanted)
    for name in {**before, **now}:
        if before.get(name) != now.get(name):
            was, new = (json.dumps(each.get(name), ensure_ascii=False) for each in (before, now))
            raise RunError(
                f"{run.table} was loaded with {name} {was}, and the metadata now says {new}, so new rows would not "
                f"match the stored ones; change it back, or {_START_ANEW}"
            )


def _check_columns(run: Run, present: Mapping[str, str], wanted: Mapping[str, str]) -> None:
    for name, kind in present.items():
        if name.lower() not in wanted:
            raise RunError(
                f"{run.table} has the column `{name}`, which the metadata no longer has, and a load drops no data; "
                f"put it back, drop it yourself with ALTER TABLE ... DROP COLUMN, or {_START_ANEW}"
            )
        if kind != wanted[name.lower()]:
            raise RunError(
                f"{run.table} stores `{name}` as {kind}, and the metadata now says {wanted[name.lower()]}; change it "
                f"back and add a column of the new type under another name, or {_START_ANEW}"
            )
