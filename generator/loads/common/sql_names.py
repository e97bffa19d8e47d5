"""What the names in a load's SQL mean: the loads that it waits for, and the text that its notebook runs."""

from collections.abc import Collection

from generator.diagnostics.codes import Code
from generator.diagnostics.problems import Place
from generator.loads.common.program import Input
from generator.loads.common.scope import Scope
from generator.loads.common.sql_words import Name, Statement
from generator.model.names import Table


def owned_as(name: Name, home: Table) -> Table:
    """Functions are owned like tables, under their name and `()`."""
    schema, last = (home.schema, *(part.lower() for part in name.parts))[-2:]
    return Table(schema, f"{last}()" if name.role in ("defined", "called") else last)


def resolved(
    sql: str, statement: Statement, scope: Scope, own: Collection[Table], *path: str
) -> tuple[str, set[Input]]:
    """The statement, with the names that change at run time in braces; and the tables of others that it reads."""
    text, position, inputs = "", statement.start, set()
    for name in sorted(statement.names, key=lambda name: name.start):
        place = scope.place(*path, line=sql.count("\n", 0, name.start) + 1)
        table = owned_as(name, scope.table)
        if (found := _found(name, table, scope, place)) is None:
            continue
        if name.role in ("read", "literal") and (found.external or table not in own):
            inputs.add(found)
        if found.name in scope.quarantined or (scope.project.prefixed and not found.external):
            if name.role == "literal":
                scope.around.report.at(
                    place,
                    Code.INVALID_SQL,
                    "a table named inside a string cannot follow a `schema_prefix` or a quarantine",
                )
            text, position = f"{text}{sql[position : name.start]}{{{found.name.removesuffix('()')}}}", name.end
    return (text + sql[position : statement.end]).strip(), inputs


def _found(name: Name, table: Table, scope: Scope, place: Place) -> Input | None:
    report, written = scope.around.report, ".".join(name.parts)
    if name.role == "schema":
        if scope.project.prefixed:
            report.at(
                place,
                Code.INVALID_SQL,
                f"`{written}` would not follow a target's `schema_prefix`, and could hit another target's",
            )
        return None
    if name.role in ("read", "written", "literal") or len(name.parts) == 3:
        is_guess = name.role in ("seen", "qualifier") and name.parts[0].lower() not in scope.around.catalogs
        return None if is_guess else scope.read(name.parts, place, writing=name.role == "written")
    if len(name.parts) > 3 or not (writer := scope.around.writers.get(table)):
        return None
    if writer != scope.load.name and name.role == "called":
        scope.needs.setdefault(writer, place)
    elif (
        writer != scope.load.name
        and name.role == "seen"
        and all(other.load != writer for other in scope.load.depends_on)
    ):
        report.at(
            place,
            Code.INVALID_SQL,
            f"this SQL is not parsed, and names `{written}`; add `{writer}` to `depends_on`",
            warning=True,
        )
    return Input(str(table))
