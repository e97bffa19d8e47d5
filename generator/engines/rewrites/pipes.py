"""Pipe syntax, which Sail lacks, as queries inside each other.

sqlglot reads pipes too, but merges them into one query, and can lose a DISTINCT, a GROUP BY or a LIMIT on the way.
"""

from itertools import pairwise

from generator.engines.errors import needs_spark
from generator.sql.editable import Statement

_STARTS_A_BODY = ("SELECT", "FROM", "TABLE", "VALUES")
_JOINS = ("JOIN", "INNER", "LEFT", "RIGHT", "FULL", "CROSS", "SEMI", "ANTI", "NATURAL")
_SET_OPERATORS = ("UNION", "EXCEPT", "INTERSECT", "MINUS")
_AFTER_FROM = {"SELECT", "WHERE", "GROUP", "HAVING", "QUALIFY", "ORDER", "LIMIT", "OFFSET", "LATERAL", *_SET_OPERATORS}
_SPECIAL_GROUPING = {"ASC", "DESC", "NULLS", "ROLLUP", "CUBE", "GROUPING"}


def without_pipes(statement: Statement, query_start: int) -> Statement:
    """The innermost chain goes first.

    >>> print(without_pipes(Statement("from t |> where a or b |> select distinct c |> limit 1"), 0).text)
    SELECT * FROM (SELECT * FROM (SELECT distinct c FROM t WHERE (a or b)) limit 1)
    """
    while pipes := list(statement.places("|>")):
        pipe = max(pipes, key=lambda at: statement.depths[at])
        first, after = query_start, len(statement.words)
        for opening in statement.places("(", 0, pipe):
            if statement.after_group(opening) > pipe:
                first, after = opening + 1, statement.after_group(opening) - 1
        statement = statement.edited([(first, after, _nested(Statement(statement.part(first, after))))])
    return statement


def _nested(chain: Statement) -> str:
    pipes = list(chain.places("|>"))
    # Every operator can use the named queries, so they stay in front.
    body = 0
    if chain.starts("WITH"):
        body = min(chain.find(word) or len(chain.words) for word in _STARTS_A_BODY)
    rows = _PipedRows(Statement(chain.part(body, pipes[0])))
    for pipe, end in pairwise([*pipes, len(chain.words)]):
        rows.apply(Statement(chain.part(pipe + 1, end)))
    return f"{chain.part(0, body)} {rows.query()}".lstrip()


class _PipedRows:
    """The rows so far, as the clauses of a query that has no select list yet."""

    def __init__(self, start: Statement) -> None:
        clauses = {word for word in _AFTER_FROM if start.find(word) is not None}
        if "ORDER" in clauses and "LIMIT" not in clauses:
            raise needs_spark("a pipe operator after ORDER BY")
        self.source = f"({start.text})"
        if start.starts("FROM") and not clauses:
            self.source = start.part(1)
        self.conditions: list[str] = []
        self.order = ""
        #: Among these are the names of the tables that are out of reach, inside a subquery.
        self.hidden: set[str] = set()

    def query(self, select_list: str = "*") -> str:
        query = f"SELECT {select_list} FROM {self.source}"
        if self.conditions:
            query += f" WHERE {' AND '.join(self.conditions)}"
        return f"{query} {self.order}".rstrip()

    def apply(self, operator: Statement) -> None:
        word, rest = operator.word(0), operator.part(1)
        if self.order and word not in ("WHERE", "LIMIT", "OFFSET"):  # Sail does not keep a subquery's order.
            raise needs_spark(f"`|> {word}` after ORDER BY")
        if word in _JOINS and self.conditions:
            self._enclose(self.query())
        for dot in operator.places("."):
            if operator.tokens.is_name(dot - 1) and _bare(operator.word(dot - 1)) in self.hidden:
                raise needs_spark(f"`{operator.part(dot - 1, dot + 2)}` this far down a pipe")
        if word == "WHERE":
            self.conditions.append(f"({rest})")
        elif word in _JOINS:
            self.source += f" {operator.text}"
        elif word == "ORDER":
            self.order = operator.text
        elif word == "AS":
            self._enclose(self.query())
            self.source += f" {operator.text}"
            self.hidden.discard(_bare(operator.word(1)))
        else:
            self._enclose(self._result_of(operator))

    def _result_of(self, operator: Statement) -> str:
        word, rest = operator.word(0), operator.part(1)
        if word == "SELECT":
            return self.query(rest)
        if word == "EXTEND":
            return self.query(f"*, {rest}")
        if word == "DROP":
            return self.query(f"* EXCEPT ({rest})")
        if word == "AGGREGATE":
            return self._aggregated(operator)
        if word in ("LIMIT", "OFFSET"):
            return f"{self.query()} {operator.text}"
        if word in _SET_OPERATORS:
            other = 2 if operator.word(1) in ("ALL", "DISTINCT") else 1
            return f"{self.query()} {operator.part(0, other)} ({operator.part(other)})"
        raise needs_spark(f"`|> {word}`")

    def _aggregated(self, operator: Statement) -> str:
        """The keys are the first columns of the result."""
        group = operator.find("GROUP", "BY") or operator.find("GROUP", "AND")
        if not group:
            return self.query(operator.part(1))
        keys = operator.items(group + 2, len(operator.words))
        # A number here counts the columns that come in, and in a plain query those that go out.
        is_numbered = any(operator.part(key.start, key.stop).isdigit() for key in keys)
        if is_numbered or operator.word(group + 1) == "AND" or _SPECIAL_GROUPING & set(operator.words[group:]):
            raise needs_spark("`|> AGGREGATE` with this GROUP BY")
        select_list = ", ".join(filter(None, [operator.part(group + 2), operator.part(1, group)]))
        positions = ", ".join(str(position) for position in range(1, len(keys) + 1))
        return f"{self.query(select_list)} GROUP BY {positions}"

    def _enclose(self, query: str) -> None:
        source = Statement(self.source)
        self.hidden.update(_bare(word) for word, depth in zip(source.words, source.depths, strict=True) if not depth)
        self.source, self.conditions, self.order = f"({query})", [], ""


def _bare(word: str) -> str:
    return word.strip("`")
