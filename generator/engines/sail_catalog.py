"""The statements that Sail lacks or would get wrong in silence, carried out by other means."""

import json
import re
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from generator.engines.catalog import CREATE_TABLE, CREATE_TEMPORARY, Catalog, LocalError, already_known
from generator.engines.folder import StoredName
from generator.engines.sail_dialect import for_sail
from generator.runtime.column_types import column_types
from generator.runtime.sql import literal, name_parts, quoted
from generator.sql.tokens import Mention, Statement

_NO_PROPERTY = "named_struct('key', '', 'value', '')"


class SailCatalog(Catalog):
    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self._definitions: list[tuple[str, Callable[[], object]]] = []
        self._stale: set[str] = set()

    def execute(self, statement: Statement, target: StoredName | None, *arguments: Any, **options: Any) -> Any:
        def send(text: str) -> Any:
            return self.send(text, *arguments, **options)

        statement = for_sail(statement, self.columns)
        for mention in statement.tables:
            self.refresh(mention.parts[0])
        if statement.starts("SET TIME ZONE"):
            self.spark.conf.set("spark.sql.session.timeZone", statement.tokens[-1].text.strip("'\""))
            return self.nothing()
        if statement.starts("SHOW TBLPROPERTIES") and statement.tables:
            return self._properties(statement)
        if statement.starts("DESC|DESCRIBE") and statement.tables and not {"HISTORY", "DETAIL"} & {statement.word(1)}:
            return self._described(statement.tables[0])
        if not statement.target:
            return send(statement.text)
        if statement.starts(CREATE_TEMPORARY):
            again = f"CREATE OR REPLACE TEMPORARY VIEW {statement.part(statement.target.first)}"
            self.define(statement.target.parts[-1], lambda: send(again).collect())
            return self.nothing()
        try:
            return self._write(statement, statement.target, target, send) if target else send(statement.text)
        finally:
            self.written()

    def _write(self, statement: Statement, name: Mention, target: StoredName, send: Callable[[str], Any]) -> Any:
        after = name.after
        if statement.starts(CREATE_TABLE) and (query := statement.find("AS", start=after)):
            return self._create_from(target, send(statement.part(query + 1)), statement, query)
        if statement.starts(CREATE_TABLE) and self.warehouse.has_table(target):
            self.drop(target)
            return send(f"CREATE TABLE {statement.part(name.first)}")
        if statement.starts("ALTER TABLE") and statement.part(after).upper() in ("", "SET", "UNSET"):
            return self.nothing()  # All that it set was for Databricks only.
        if statement.word(after) == "ADD" and statement.word(after + 1) in ("COLUMN", "COLUMNS"):
            return self._add_columns(target, statement, after + 2)
        if statement.find("REPLACE", "WHERE", start=after) == after:
            return send(self._replace_where(target, statement, after + 2))
        try:
            return send(statement.text)
        except Exception as error:
            if statement.word(after) == "(" and re.search("No field named|input schema for INSERT", str(error)):
                return send(self._with_all_columns(target, statement, after))
            raise

    def define(self, view: str, definition: Callable[[], object]) -> None:
        """Creates a temporary view, and remembers how: Sail ties one to its tables' versions of that moment."""
        definition()
        self._definitions.append((view.lower(), definition))
        self._stale.discard(view.lower())

    def written(self) -> None:
        self._stale = set(self.temporary)

    def refresh(self, name: str) -> None:
        if name.lower() in self._stale:
            self._stale.clear()
            for definition in [definition for view, definition in self._definitions if view in self.temporary]:
                with suppress(Exception):  # Its table may be gone, which matters only if it is read again.
                    definition()

    def resolve(self, name: str, creating: bool = False) -> str:
        self.refresh(name)
        return super().resolve(name, creating)

    def _with_all_columns(self, target: StoredName, statement: Statement, opening: int) -> str:
        """Sail takes an INSERT's column list only if it names every column, in the table's own spelling."""
        query = statement.after_group(opening)
        given = {word.strip("`") for word in statement.words[opening:query]}
        columns = column_types(self.spark.table(quoted(*target)))
        if unknown := sorted(given - {"(", ",", ")", *map(str.upper, columns)}):
            raise LocalError(f"[UNRESOLVED_COLUMN] {'.'.join(target)} has no column `{unknown[0].lower()}`")
        values = (
            f"{quoted(name) if name.upper() in given else f'CAST(NULL AS {kind})'} AS {quoted(name)}"
            for name, kind in columns.items()
        )
        source = f"({statement.part(query)}) given {statement.part(opening, query)}"
        return f"{statement.part(0, opening)} SELECT {', '.join(values)} FROM {source}"

    def _create_from(self, target: StoredName, rows: Any, statement: Statement, query: int) -> Any:
        """Sail's own CREATE OR REPLACE ... AS keeps the old columns."""
        existed = self.warehouse.has_table(target)
        try:
            rows.write.format("delta").mode("overwrite").option("overwriteSchema", "true").saveAsTable(quoted(*target))
        except BaseException:
            if not existed:  # It would be left there, empty.
                self.drop(target)
            raise
        if (at := statement.find("TBLPROPERTIES")) and at < query:
            self.send(
                f"ALTER TABLE {quoted(*target)} SET {statement.part(at, statement.after_group(at + 1))}"
            ).collect()
        return self.nothing()

    def _add_columns(self, target: StoredName, statement: Statement, first: int) -> Any:
        """Sail adds a column only in a MERGE with schema evolution, so this is one of no rows."""
        after = len(statement.words)
        if statement.word(first) == "(":
            first, after = first + 1, statement.after_group(first) - 1
        present, nulls = {name.lower() for name in self.spark.table(quoted(*target)).columns}, []
        for item in statement.items(first, after):
            name = statement.tokens[item.start].text
            if name_parts(name)[0].lower() in present:
                raise LocalError(f"[FIELD_ALREADY_EXISTS] {'.'.join(target)} already has the column {name}")
            end = next((index for index in item[2:] if statement.words[index] == "COMMENT"), item.stop)
            nulls.append(f"CAST(NULL AS {statement.part(item.start + 1, end)}) AS {name}")
        source = f"(SELECT {', '.join(nulls)} WHERE false) s"
        merge = f"MERGE WITH SCHEMA EVOLUTION INTO {quoted(*target)} t USING {source} ON false"
        return self.send(f"{merge} WHEN NOT MATCHED THEN INSERT *")

    def _replace_where(self, target: StoredName, statement: Statement, first: int) -> str:
        """Sail would also delete the rows whose condition is null, and accept new rows that do not meet it."""
        starts = (statement.find(word, start=first) for word in ("SELECT", "WITH", "VALUES", "TABLE"))
        query = min(filter(None, starts), default=None) or max(
            index for index, token in enumerate(statement.tokens) if token.text == "(" and not token.depth
        )
        given, name = statement.part(first, query), quoted(*target)
        condition = f"(({given}) AND ({given}) IS NOT NULL)"
        rows = self.send(statement.part(query)).toDF(*self.spark.table(name).columns)
        # Counted, not filtered: Sail moves a filter on constants below a count(*), which then still gives a row.
        if rows.selectExpr(f"count(CASE WHEN NOT {condition} THEN 1 END) AS outside").collect()[0][0]:
            raise LocalError(f"[DELTA_REPLACE_WHERE_MISMATCH] some new rows are outside {given}")
        return f"INSERT INTO {name} REPLACE WHERE {condition} {statement.part(query)}"

    def _described(self, table: Mention) -> Any:
        """Sail describes a table that it has registered from files as having no columns."""
        columns = self.spark.table(quoted(*table.parts)).dtypes
        rows = [(name, kind, None) for name, kind in columns]
        return self.spark.createDataFrame(rows, "col_name string, data_type string, comment string")

    def _properties(self, statement: Statement) -> Any:
        from pyspark.sql import Row

        mention = statement.tables[0]
        if len(mention.parts) != 2 or not self.warehouse.has(StoredName(*mention.parts)):
            raise LocalError(f"[TABLE_OR_VIEW_NOT_FOUND] there is no table {'.'.join(mention.parts)}")
        properties: dict[str, str] = {}
        for commit in sorted(
            (self.warehouse.folder(StoredName(*mention.parts)) / "_delta_log").glob("*.json"), reverse=True
        ):
            actions = map(json.loads, commit.read_text(encoding="utf-8").splitlines())
            if metadata := next((action["metaData"] for action in actions if "metaData" in action), None):
                properties = metadata["configuration"]
                break
        wanted = statement.part(mention.after + 1, -1).strip("'\"")
        pairs = [pair for pair in sorted(properties.items()) if wanted in ("", pair[0])]
        values = ", ".join(f"named_struct('key', {literal(key)}, 'value', {literal(value)})" for key, value in pairs)
        frame = self.spark.range(len(pairs[:1])).selectExpr(f"inline(array({values or _NO_PROPERTY}))")
        return already_known(frame, [Row(key=key, value=value) for key, value in pairs])
