"""Asks the engine for the columns and types that a rewrite depends on. It only plans, and reads no row."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

from sqlglot import exp

from generator.engines.rewrites.tree import cast, function_name, is_aggregated, write

#: The name and type of each of a query's columns.
Fields = list[tuple[str, str]]
#: What has columns in scope.
READERS = (exp.Select, exp.Update, exp.Delete, exp.Merge)

_DIGITS_OF_INT = 10
#: An expression of typed nulls has the same type in every session, so it is asked for once.
_types: dict[str, str | None] = {}


def fields_of(frame: Any) -> Fields:
    return [(field.name, field.dataType.simpleString()) for field in frame.schema.fields]


class Probe:
    """For one statement. A query's sources must be rewritten before anything is asked about it."""

    def __init__(self, ask: Callable[[str], Fields]) -> None:
        self._ask = ask
        self._answers: dict[str, Fields | Exception] = {}
        self._inputs: dict[tuple[int, str], tuple[exp.Expr, Fields]] = {}
        self._named_queries: dict[int, tuple[exp.CTE, str]] = {}

    def fields(self, query: exp.Expr, place: exp.Expr | None = None) -> Fields:
        """Of a query that stands at `place`, or where it is. Raises the engine's own error."""
        text = write(query)
        if named := _named_queries_for(query, place or query):
            text = f"WITH {', '.join(map(self._text_of, named))} SELECT * FROM ({text})"
        if text not in self._answers:
            try:
                self._answers[text] = self._ask(text)
            except Exception as error:
                self._answers[text] = error
        answer = self._answers[text]
        if isinstance(answer, Exception):
            raise answer
        return answer

    def fields_if_known(self, query: exp.Expr, place: exp.Expr | None = None) -> Fields | None:
        """None if the engine cannot tell, as for a query that uses the columns of an outer one."""
        try:
            return self.fields(query, place)
        except Exception:
            return None

    def source_fields(self, source: exp.Expr) -> Fields:
        return self.fields(_select_all("", source), _inside(source))

    def inputs(self, reader: exp.Expr, table: str = "") -> Fields | None:
        """The columns that a query reads, or those of one of its tables."""
        key = id(reader), table.lower()
        if key in self._inputs:
            return self._inputs[key][1]
        first, joins = sources_of(reader)
        if not first:
            return []
        laterals = reader.args.get("laterals") or []
        # A lateral view that is still to be rewritten does not plan, but what comes before it does.
        for count in range(len(laterals), -1, -1):
            found = self.fields_if_known(_select_all(table, first, joins, laterals[:count]), _inside(first))
            if found is not None:
                if count == len(laterals):
                    self._inputs[key] = reader, found  # Holding the node keeps its id from being used again.
                return found
        return None

    def forget(self, reader: exp.Expr) -> None:
        """For when a rewrite has changed what a query reads."""
        self._inputs = {key: known for key, known in self._inputs.items() if known[0] is not reader}

    def reads(self, reader: exp.Expr, name: str) -> bool:
        """Whether a query's sources have a column of this name, or may have."""
        fields = self.inputs(reader)
        return fields is None or _type_in(fields, name) is not None

    def type_of(self, value: exp.Expr) -> str | None:
        """None where it cannot be told, as inside a lambda."""
        value = value.unnest() if isinstance(value, exp.Paren) else value
        if value.is_string:
            return "string"
        if value.is_int and len(str(value.to_py())) < _DIGITS_OF_INT:
            return "int"
        if function_name(value) == "raise_error":
            return "void"
        if isinstance(value, exp.Column):
            return self._column_type(value)
        if isinstance(value, exp.Query):
            return self._subquery_type(value)
        stand_in = self._of_nulls(value)
        if stand_in is None:
            return None
        text = f"SELECT {write(stand_in)} AS value"
        if text not in _types:
            try:
                _types[text] = self._ask(text)[0][1]
            except Exception:
                _types[text] = None
        return _types[text]

    def _text_of(self, named: exp.CTE) -> str:
        """It is rewritten before any query that uses it, and so is written out only once."""
        if id(named) not in self._named_queries:
            self._named_queries[id(named)] = named, write(named)
        return self._named_queries[id(named)][1]

    def _of_nulls(self, value: exp.Expr) -> exp.Expr | None:
        """A copy that needs no table: it has a typed null in place of each column."""
        copy = exp.Paren(this=value.copy())

        def is_leaf(node: exp.Expr) -> bool:
            return isinstance(node, exp.Column | exp.Cast | exp.Subquery)

        pairs = zip(value.dfs(prune=is_leaf), copy.this.dfs(prune=is_leaf), strict=True)
        for original, node in list(pairs):
            if isinstance(node, exp.Cast):
                node.set("this", exp.null())
            elif is_leaf(node):
                kind = self.type_of(original)
                if kind is None:
                    return None
                node.replace(cast(exp.null(), kind))
            elif isinstance(node, exp.Window) and node.args.get("alias"):  # A named window is not in reach.
                node.set("alias", None)
                node.set("order", exp.Order(expressions=[exp.Literal.string("")]))
        return copy

    def _subquery_type(self, subquery: exp.Query) -> str | None:
        query = subquery.unnest()
        if isinstance(query, exp.Select) and not query.is_star:  # This also works where it is correlated.
            return self.type_of(query.expressions[0].unalias())
        fields = self.fields_if_known(query)
        return fields[0][1] if fields else None

    def _column_type(self, column: exp.Column) -> str | None:
        if aliased := output_meant_by(column):
            return self.type_of(aliased)
        first, *path = (part.name for part in column.parts)
        for reader in readers_around(column):
            is_table = bool(path) and first.lower() in table_names(reader)
            fields = self.inputs(reader, first if is_table else "")
            if fields is None:
                return None
            kind = _type_in(fields, path.pop(0) if is_table else first)
            if kind and path:  # A field of a struct.
                return self.type_of(exp.Dot.build([cast(exp.null(), kind), *map(exp.to_identifier, path)]))
            if kind or is_table:
                return kind
        return None


def readers_around(node: exp.Expr) -> Iterator[exp.Expr]:
    """The queries whose columns a node can use, from its own outwards."""
    is_source = False
    while node.parent:
        # A named query or a table in FROM does not see the columns of the query that it belongs to.
        if isinstance(node, exp.CTE) or (isinstance(node, exp.Subquery) and _is_source(node)):
            is_source = True
        node = node.parent
        if isinstance(node, READERS):
            if not is_source:
                yield node
            is_source = False


def sources_of(reader: exp.Expr) -> tuple[exp.Expr | None, list[exp.Join]]:
    """The first table that a statement or query reads, and the joins of the others."""
    if isinstance(reader, exp.Merge):
        return reader.this, [exp.Join(this=reader.args["using"].copy(), kind="CROSS")]
    if not isinstance(reader, exp.Select):
        return reader.this, []
    if source := reader.args.get("from_"):
        return source.this, reader.args.get("joins") or []
    return None, []


def table_names(reader: exp.Expr) -> list[str]:
    """The names by which a query's columns can be qualified, in lower case."""
    first, joins = sources_of(reader)
    sources = [first, *(join.this for join in joins), *(reader.args.get("laterals") or [])]
    return [source.alias_or_name.lower() for source in sources if source and source.alias_or_name]


def output_meant_by(column: exp.Column) -> exp.Expr | None:
    """The value that a name stands for where ORDER BY or HAVING uses an alias of the select list."""
    clause = column.find_ancestor(exp.Order, exp.Having, exp.Select)
    if column.table or not clause or not isinstance(clause.parent, exp.Select) or isinstance(clause, exp.Select):
        return None
    if is_aggregated(column):
        return None
    return aliases_of(clause.parent).get(column.name.lower())


def aliases_of(select: exp.Select) -> dict[str, exp.Expr]:
    return {item.alias.lower(): item.this for item in select.expressions if isinstance(item, exp.Alias)}


def _is_source(subquery: exp.Subquery) -> bool:
    return isinstance(subquery.parent, exp.From | exp.Join | exp.Merge) and subquery.arg_key in ("this", "using")


def _inside(source: exp.Expr) -> exp.Expr:
    """A place that sees the same named queries as a source."""
    return source.parent if isinstance(source.parent, exp.From | exp.Join) else source


def _select_all(
    table: str, first: exp.Expr, joins: Sequence[exp.Join] = (), laterals: Sequence[exp.Expr] = ()
) -> exp.Select:
    star = exp.Column(this=exp.Star(), table=exp.to_identifier(table, quoted=True)) if table else exp.Star()
    select = exp.Select(expressions=[star], from_=exp.From(this=first.copy()))
    for join in joins:
        join = join.copy()
        if join.args.get("on"):  # The condition adds no column, and may still have to be rewritten.
            join.set("on", exp.true())
        select.append("joins", join)
    select.set("laterals", [lateral.copy() for lateral in laterals])
    return select


def _named_queries_for(query: exp.Expr, place: exp.Expr) -> list[exp.CTE]:
    """The named queries above `place` that a query needs, outermost first."""
    visible: list[exp.CTE] = []
    while above := place.parent:
        if isinstance(above, exp.With):
            visible[:0] = above.expressions[: place.index]
        elif not isinstance(place, exp.With) and above.args.get("with_"):
            visible[:0] = above.args["with_"].expressions
        place = above
    wanted = {table.name.lower() for table in query.find_all(exp.Table)}
    needed = []
    for named in reversed(visible):
        if named.alias.lower() in wanted:
            needed.append(named)
            wanted.update(table.name.lower() for table in named.find_all(exp.Table))
    return needed[::-1]


def _type_in(fields: Fields, name: str) -> str | None:
    return next((kind for field, kind in fields if field.lower() == name.lower()), None)
