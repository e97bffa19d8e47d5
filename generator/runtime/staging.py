"""Stores one delivery as a slice of its stage."""

from __future__ import annotations

from collections.abc import Collection, Mapping

from .deliveries import empty_deliveries, load_time, load_times, note_empty_delivery, timestamp
from .errors import RunError
from .generated import GeneratedTable
from .journal import READ
from .parsing import Notation
from .sources import Source
from .sql import name_parts, quoted
from .typed_delivery import read_delivery


def stage(
    table: GeneratedTable,
    source: Source,
    query: str,
    *,
    fields: Mapping[str, str],
    notation: Notation | None = None,
    optional: Collection[str] = (),
    dated: bool = True,
    snapshot: bool = True,
    quarantine: bool = False,
    time_zone: str = "UTC",
) -> None:
    """The query reads the view `gen_delivery`, which has the source's `fields`; see `read_delivery`.

    A source that is not `dated` shows the present, whatever `dt` says.
    """
    run, now = table.run, load_time(table.run)
    this = f"load_ts = {timestamp(now)}"
    run.spark.conf.set("spark.sql.session.timeZone", time_zone)
    run.parameters["gen_load_ts"] = f"{now}Z"
    with run.step(READ, "delivery"):
        staged = load_times(run, {table.table: this if dated else f"load_ts >= {timestamp(now)}"})[table.table]
        if not dated:
            known = staged | empty_deliveries(run, table.table)
            if run.is_backfill or (now not in known and max(known, default=now) > now):
                raise RunError(
                    f"the source of {table.table} shows only the present, which would be stored as the delivery of "
                    f"{run.dt}; address the source by `dt`, or set `backfill: false` so that it sits out backfills"
                )
            if now in known:
                if now in staged:
                    run.warn(
                        f"the slice of {run.dt} is kept, since the source shows only the present; to read it again, "
                        f"first run: DELETE FROM {quoted(*name_parts(table.name)[-2:])} WHERE {this}"
                    )
                run.leave_unchanged()
                return
        delivery = read_delivery(table, source, fields, optional, notation, time_zone)
        if delivery is None:
            if now in staged:
                run.warn(f"the slice that was staged for {run.dt} before is kept")
            run.leave_unchanged()
            return
        delivery.createOrReplaceTempView("gen_delivery")
    with source.explaining(run):
        rows = table.checked(run.transform(query), quarantine)
        # Before the write: a delivery that is noted and has rows does no harm, and one that is forgotten does.
        if (snapshot or not dated or staged) and not rows.selectExpr("1 AS one").limit(1).collect():
            note_empty_delivery(run, table.table)
        if now not in staged:
            table.insert(rows)
        elif table.differs(rows, this):
            table.insert(rows, replacing=this)
