"""`sql`: a query stored as a table, a view, a slice for each `dt` or a merge; or a script of statements."""

from functools import cached_property
from typing import Literal

from generator.diagnostics.codes import Code
from generator.loads.common.kind import TableKind
from generator.loads.common.program import Input, Output, Program
from generator.loads.common.scope import Scope
from generator.loads.common.sql_names import owned_as, resolved
from generator.loads.common.sql_words import BadSql, Statement
from generator.loads.common.statements import read_statements
from generator.model.names import Table
from generator.model.settings import Many, Text
from generator.sql.blanks import with_blanks


class Sql(TableKind):
    """A query or a script. A `.sql` file is such a load, named after the file."""

    sql: str
    """Databricks SQL, with parameters as `:name`."""
    store: Literal["table", "view", "slice", "merge", "script"] | None = None
    """How the result is kept. Default: `table` for one query, `script` for anything else."""
    key: Many[Text] = ()
    """The columns that `store: merge` matches rows on."""
    infer: bool = True
    """`false` leaves SQL that the parser cannot read unparsed; list its edges in `depends_on`."""

    @cached_property
    def statements(self) -> list[Statement] | BadSql:
        try:
            return read_statements(self.sql, self.infer)
        except BadSql as fault:
            return fault

    @property
    def is_query(self) -> bool:
        return isinstance(self.statements, BadSql) or (len(self.statements) == 1 and self.statements[0].is_query)

    def outputs(self, scope: Scope) -> tuple[Output, ...]:
        return (*map(Output, self.writes(scope.table)), *self.quarantine_outputs(scope.table))

    def writes(self, table: Table) -> tuple[Table, ...]:
        if isinstance(self.statements, BadSql) or self.is_query:
            return (table,)
        names = (name for statement in self.statements for name in statement.names)
        written = [
            owned_as(name, table) for name in names if name.role in ("written", "defined") and len(name.parts) < 3
        ]
        return tuple(dict.fromkeys([table, *written] if self.table or not self.infer else written))

    def compile(self, scope: Scope) -> Program:
        if isinstance(self.statements, BadSql):
            scope.problem(Code.INVALID_SQL, str(self.statements), "sql", line=self._line(self.statements.offset))
            return Program()
        store = self.store or ("table" if self.is_query else "script")
        self._check_settings(store, scope)
        if not self.store and not self.is_query and (last := self.statements[-1]).is_query:
            message = "a script throws this result away; make it one query, INSERT it, or state `store: script`"
            scope.problem(Code.INVALID_SQL, message, "sql", line=self._line(last.words[0].start()))
        # A load may read its own table, which is not there before its first run. A view may not.
        own = () if store == "view" else self.writes(scope.table)
        texts, inputs = [], set()
        for statement in self.statements:
            self._check_parameters(statement, store, scope)
            text, read = resolved(self.sql, statement, scope, own, "sql")
            written = tuple(".".join(name.parts) for name in statement.names if name.role == "written")
            texts.append(with_blanks(text, scope.quarantined)._replace(writes=written or None))
            inputs |= read
        if Input(str(scope.table)) in inputs and store == "view":
            scope.problem(Code.INVALID_SQL, "a view cannot read itself", "sql")
        for index, (table, _) in enumerate(scope.expectations()):
            if table and self.expect[index].input and table not in inputs:
                scope.problem(
                    Code.INVALID_SQL,
                    f"this SQL does not read `{table.name}`, so the rule would never be checked",
                    "expect",
                    index,
                )
        return Program(
            "loads/sql.py.j2",
            store,
            tuple(texts),
            tuple(sorted(inputs)),
            options=self.table_options(),
            arguments={"mode": store if store in ("slice", "merge") else None, "key": self.key},
            identity={"store": store, "key": self.key},
        )

    def _check_parameters(self, statement: Statement, store: str, scope: Scope) -> None:
        for name, offset in statement.parameters:
            if not self.infer and name not in scope.known_parameters:
                continue  # Unparsed, it may as well be a JSON path or a field's type.
            scope.parameter(name, "sql", line=self._line(offset))
            if store == "view" or not statement.takes_parameters:
                message = f"Databricks takes no parameter (`:{name}`) in a view or in DDL"
                scope.problem(
                    Code.INVALID_SQL,
                    f"{message}; store a table, or use a separate INSERT",
                    "sql",
                    line=self._line(offset),
                )

    def _check_settings(self, store: str, scope: Scope) -> None:
        if not self.is_query and store != "script":
            scope.problem(Code.INVALID_SQL, f"`store: {store}` needs one query, and this is a script", "store")
        if (store == "merge") != bool(self.key):
            scope.problem(Code.INVALID_SQL, "`store: merge` and `key` need each other", "key" if self.key else "store")
        for setting in {"view": ("properties", "cluster_by"), "script": self.table_options()}.get(store, ()):
            if getattr(self, setting):
                scope.problem(Code.INVALID_SQL, f"`{setting}` has no effect on a {store}", setting)
        for index, rule in enumerate(self.expect):
            if store == "script" and not rule.input:
                scope.problem(
                    Code.INVALID_SQL,
                    "a script has no result to check before it writes; name an `input`",
                    "expect",
                    index,
                )
            if store == "view" and rule.on_violation == "quarantine":
                scope.problem(Code.INVALID_SQL, "a view holds no rows, so it cannot set any aside", "expect", index)

    def _line(self, offset: int) -> int:
        return self.sql.count("\n", 0, offset) + 1


KIND = Sql
