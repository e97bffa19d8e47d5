"""`sql`: a query stored as a table, a view, a slice for each `dt` or a merge; or a script of statements."""

from functools import cached_property
from typing import Literal

from generator.loads.common.kind import Program, TableKind
from generator.loads.common.scope import Input, Scope
from generator.loads.common.statements import BadSql, Name, Statement, read_statements
from generator.model.names import Table
from generator.model.settings import Many, Text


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

    def writes(self, table: Table) -> tuple[Table, ...]:
        if isinstance(self.statements, BadSql) or self.is_query or not self.infer:
            return (table,)
        names = (name for statement in self.statements for name in statement.names)
        written = [_table(name, table) for name in names if name.role == "written" and len(name.parts) < 3]
        return tuple(dict.fromkeys([table, *written] if self.table else written))

    def compile(self, scope: Scope) -> Program:
        if isinstance(self.statements, BadSql):
            scope.problem(str(self.statements), "sql", line=self._line(self.statements.offset))
            return Program()
        store = self.store or ("table" if self.is_query else "script")
        self._check_settings(store, scope)
        inputs: dict[Input, None] = {}
        texts = []
        for statement in self.statements:
            for name, offset in statement.parameters:
                scope.parameter(name, "sql", line=self._line(offset))
                if store == "view" or not statement.takes_parameters:
                    message = f"Databricks takes no parameter (`:{name}`) in a view or in DDL"
                    scope.problem(f"{message}; store a table, or use a separate INSERT", "sql", line=self._line(offset))
            texts.append(self._resolved(statement, store, inputs, scope))
        for index, (table, _) in enumerate(scope.expectations()):
            if table and self.expect[index].input and table not in inputs:
                scope.problem(
                    f"this SQL does not read `{table.name}`, so the rule would never be checked", "expect", index
                )
        options = {"mode": store if store in ("slice", "merge") else None, "key": self.key, **self.table_options()}
        body = scope.render("loads/sql.py.j2", store=store, inputs=sorted(inputs), statements=texts, options=options)
        return Program(body, identity={"store": store, "key": self.key})

    def _resolved(self, statement: Statement, store: str, inputs: dict[Input, None], scope: Scope) -> str:
        """The statement, with the names that change at run time in braces. What it reads is added to `inputs`."""
        home = scope.table
        own = self.writes(home)
        text, position = "", statement.start
        for name in sorted(statement.names, key=lambda name: name.start):
            line, table = self._line(name.start), _table(name, home)
            if name.role in ("seen", "qualifier"):
                found = Input(str(table)) if len(name.parts) == 2 and table in scope.around.writers else None
            else:
                found = scope.read(name.parts, scope.place("sql", line=line))
            if found is None:
                continue
            mine = not found.external and table in own
            if mine and store == "view":
                scope.problem("a view cannot read itself", "sql", line=line)
            if not mine and name.role in ("read", "literal"):
                inputs[found] = None
            if found.name in scope.quarantined or (scope.project.prefixed and not found.external):
                if name.role == "literal":
                    scope.problem(
                        "a table named inside a string cannot follow a `schema_prefix` or a quarantine",
                        "sql",
                        line=line,
                    )
                text, position = f"{text}{self.sql[position : name.start]}{{{found.name}}}", name.end
        return (text + self.sql[position : statement.end]).strip()

    def _check_settings(self, store: str, scope: Scope) -> None:
        if self.is_query == (store == "script"):
            cause = (
                "this is one query, whose result a script would throw away"
                if self.is_query
                else "this is not one query"
            )
            scope.problem(f"`store: {store}` does not fit: {cause}", "store")
        if (store == "merge") != bool(self.key):
            scope.problem("`store: merge` and `key` need each other", "key" if self.key else "store")
        for setting in {"view": ("properties", "cluster_by"), "script": self.table_options()}.get(store, ()):
            if getattr(self, setting):
                scope.problem(f"`{setting}` has no effect on a {store}", setting)
        for index, rule in enumerate(self.expect):
            if store == "script" and not rule.input:
                scope.problem("a script has no result to check before it writes; name an `input`", "expect", index)
            if store == "view" and rule.on_violation == "quarantine":
                scope.problem("a view holds no rows, so it cannot set any aside", "expect", index)

    def _line(self, offset: int) -> int:
        return self.sql.count("\n", 0, offset) + 1


def _table(name: Name, own: Table) -> Table:
    return Table(*(own.schema, *(part.lower() for part in name.parts))[-2:])


KIND = Sql
