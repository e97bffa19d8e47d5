"""Writes the table of a generated load. Its query says which rows should be there; only the difference is written.

A query gives every column but `row_audit_id`, and may give `gen_fault`: why a row must not be stored. Each write is
one commit, so a crash leaves the table as it was.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext
from typing import TYPE_CHECKING, Any

from . import shape
from .declared_types import hashed_as_before, in_declared_types
from .deliveries import GHOST_TIME, empty_deliveries, load_time, load_times, timestamp
from .errors import ExpectationFailed, RunError
from .expectations import QUARANTINE
from .journal import READ, SETUP, TRANSFORM
from .run import Run
from .sql import literal, quoted
from .tables import as_view

if TYPE_CHECKING:
    from pyspark.sql import DataFrame

AUDIT, FAULT = "row_audit_id", "gen_fault"
GHOST_SOURCE = "SYSTEM"


class GeneratedTable:
    def __init__(
        self,
        run: Run,
        columns: Mapping[str, str],
        *,
        identity: Mapping[str, Any],
        views: Mapping[str, str] | None = None,
        **options: Any,
    ) -> None:
        """`identity` is what the stored rows depend on. Options: see `tables.clauses`."""
        self.run, self.types, self.table, self.name = run, columns, str(run.table), run.name()
        with run.step(SETUP, f"declare {run.table}"):
            # A value's text, and so its hash, must not depend on how the cluster is set up.
            run.spark.conf.set("spark.sql.session.timeZone", "UTC")
            run.spark.conf.set("spark.sql.ansi.enabled", "true")
            self.columns, self._earlier_types = shape.declare(run, columns, identity, views or {}, **options)
        self.data = [name for name in self.columns if name != AUDIT]

    def follow(
        self,
        query: str,
        *,
        stages: Sequence[str],
        key: Sequence[str],
        ghost: Mapping[str, str] | None = None,
        record_sources: Sequence[str] = (),
    ) -> None:
        """Loads this delivery, and corrects what later deliveries have stored in ignorance of it.

        The query gives the rows for the deliveries from `:dt` to `:gen_until`, which the view `gen_deliveries` lists.
        Rows of other than `record_sources`, if those are given, are never removed.
        """
        run, now = self.run, load_time(self.run)
        for stage in stages:
            run.read(stage)
        with run.step(READ, "deliveries"):
            onwards = f"load_ts >= {timestamp(now)}"
            found = load_times(
                run, {**dict.fromkeys(stages, onwards), self.table: f"{onwards} OR load_ts = {timestamp(GHOST_TIME)}"}
            )
            stored = found.pop(self.table)
            staged = {time for stage in stages for time in found[stage] | empty_deliveries(run, stage) if time >= now}
            if lost := now in staged and sorted(stored - staged - {GHOST_TIME}):
                raise RunError(
                    f"{run.table} has rows of the delivery {lost[0]}, which {' and '.join(stages)} no longer holds; "
                    "they depend on this delivery, so stage that one again first"
                )
        if ghost and GHOST_TIME not in stored:
            ghost = {**ghost, "load_ts": f"{GHOST_TIME}Z", "record_source": GHOST_SOURCE}
        else:
            ghost = None
        if now not in staged:
            if ghost:
                self.insert(self._ghost(ghost))
            run.leave_unchanged()
            return
        if stored <= {GHOST_TIME}:
            self.insert(self._rows(query, sorted(staged), ghost))
            return
        # If this delivery's own rows stay as they are, so does everything that was built on them.
        rows = self._rows(query, [now], ghost)
        if self.differs(rows, f"load_ts = {timestamp(now)}"):
            ours = f"record_source IN ({', '.join(map(literal, record_sources))})" if record_sources else "true"
            self._merge(self._rows(query, sorted(staged), ghost) if len(staged) > 1 else rows, key, onwards, ours)

    def derive(self, query: str, *, inputs: Sequence[str], key: Sequence[str]) -> None:
        """Makes the table hold the query's rows. The first column of `key` is never null."""
        for table in inputs:
            self.run.read(table)
        self._merge(self.checked(self.run.transform(query)), key, "true", "true")

    def checked(self, rows: DataFrame, quarantine: bool = False) -> DataFrame:
        """The rows that the load's expectations let through, with a `gen_fault` column."""
        rows = in_declared_types(rows, self.types)
        if FAULT not in rows.columns:
            rows = rows.selectExpr("*", f"CAST(NULL AS STRING) AS {FAULT}")
        if quarantine:
            self.run.expect(self.table, condition=f"{FAULT} IS NULL", on_violation=QUARANTINE, name="the column types")
        with nullcontext() if quarantine else self._naming_faults(rows):
            return self.run.checked(rows)

    def differs(self, rows: DataFrame, where: str) -> bool:
        with self.run.step(TRANSFORM, "compare with the stored rows"):
            return bool(self.run.spark.sql(f"{self._difference(rows, where)} LIMIT 1").collect())

    def insert(self, rows: DataFrame, replacing: str | None = None) -> None:
        where = f" REPLACE WHERE {replacing}" if replacing else ""
        with self._naming_faults(rows):
            self.run.execute(f"INSERT INTO {self.name}{where} SELECT {self._values()} FROM {as_view(rows)}")

    def _rows(self, query: str, deliveries: Sequence[str], ghost: Mapping[str, str] | None) -> DataFrame:
        if "gen_deliveries" in query:
            times = (f"SELECT {n} AS number, {timestamp(time)} AS load_ts" for n, time in enumerate(deliveries, 1))
            self.run.spark.sql(" UNION ALL ".join(times)).createOrReplaceTempView("gen_deliveries")
        self.run.parameters["gen_until"] = deliveries[-1]
        rows = self.checked(self.run.transform(hashed_as_before(self.run, query, self.types, self._earlier_types)))
        return self._ghost(ghost).union(rows.select(*map(quoted, [*self.data, FAULT]))) if ghost else rows

    def _ghost(self, given: Mapping[str, str]) -> DataFrame:
        texts = {name: literal(given[name]) if name in given else "NULL" for name in self.data}
        values = (f"CAST({text} AS {self.types[name]}) AS {quoted(name)}" for name, text in texts.items())
        return self.run.spark.sql(f"SELECT {', '.join(values)}, CAST(NULL AS STRING) AS {FAULT}")

    def _difference(self, rows: DataFrame, where: str) -> str:
        """The rows to add, with `gen_change` above 0, and those to remove."""
        names = ", ".join(map(quoted, self.data))
        return (
            f"SELECT {names}, {FAULT}, sum(gen_side) AS gen_change FROM ("
            f"SELECT {names}, {FAULT}, 1 AS gen_side FROM {as_view(rows)} UNION ALL "
            f"SELECT {names}, CAST(NULL AS STRING) AS {FAULT}, -1 AS gen_side FROM {self.name} WHERE {where}"
            f") sides GROUP BY {names}, {FAULT} HAVING sum(gen_side) <> 0"
        )

    def _merge(self, rows: DataFrame, key: Sequence[str], where: str, removable: str) -> None:
        first = quoted(key[0])
        changes = f"SELECT {self._values()}, gen_change FROM ({self._difference(rows, where)}) difference"
        if removable != "true":  # A row of another source still gives way to an earlier one with its key.
            changes += f" WHERE gen_change > 0 OR {removable} OR {first} IN (SELECT {first} FROM {as_view(rows)})"
        same = "".join(f" AND t.{quoted(name)} <=> s.{quoted(name)}" for name in key[1:])
        names = list(map(quoted, self.columns))
        with self._naming_faults(rows):
            self.run.execute(
                f"MERGE INTO {self.name} t USING ({changes}) s ON t.{first} = s.{first}{same} AND s.gen_change < 0 "
                "WHEN MATCHED THEN DELETE "
                f"WHEN NOT MATCHED THEN INSERT ({', '.join(names)}) VALUES ({', '.join(f's.{name}' for name in names)})"
            )

    def _values(self) -> str:
        """A fault stops the write itself, so that good data is read only once."""
        audit = f"CASE WHEN {FAULT} IS NULL THEN :{AUDIT} ELSE raise_error({FAULT}) END AS {AUDIT}"
        return ", ".join(audit if name == AUDIT else quoted(name) for name in self.columns)

    @contextmanager
    def _naming_faults(self, rows: DataFrame) -> Iterator[None]:
        """Puts the first fault, and their number, in place of the error that a fault has caused."""
        try:
            yield
        except Exception as error:
            if not isinstance(error, ExpectationFailed) and "USER_RAISED" not in str(error):
                raise
            with self.run.step(TRANSFORM, "find the faulty rows"):
                count, first = rows.selectExpr(f"count({FAULT}) AS faults", f"min({FAULT}) AS first").collect()[0]
                if count:
                    raise RunError(f"{first} ({count} row{'s' * (count > 1)} at fault; nothing was written)") from None
            raise
