"""What we ask of sqlglot: whether SQL parses, and whether it sees a table that we do not."""

import logging
import re
from contextlib import suppress
from typing import Any, NamedTuple

from sqlglot import exp
from sqlglot.dialects.databricks import Databricks
from sqlglot.errors import ParseError
from sqlglot.optimizer.scope import traverse_scope
from sqlglot.parser import Parser

from generator.sql.lexer import BadSql

logging.getLogger("sqlglot").setLevel(logging.ERROR)  # It warns of every statement that it keeps as plain text.

_DIALECT = Databricks()
#: The parser backtracks, and on some valid SQL never ends. Ordinary SQL makes about one node for each token.
_NODES_FOR_A_TOKEN, _SPARE_NODES = 20, 20_000


class GaveUp(Exception):
    """The parser could not say whether the SQL is valid. The message says why."""


class Opinion(NamedTuple):
    #: False if the parser kept the statement as plain text.
    is_understood: bool
    #: The last parts, in upper case, of tables that it found beyond those that we have.
    further_tables: frozenset[str] = frozenset()


def second_opinion(sql: str, known_tables: set[str]) -> Opinion:
    """Raises `BadSql` or `GaveUp`."""
    # The parser of standard SQL takes a quarter less time, and knows most of what people write. It may only agree.
    with suppress(BadSql, GaveUp):
        opinion = _opinion(parse(sql, Parser), known_tables)
        if opinion.is_understood and not opinion.further_tables:
            return opinion
    return _opinion(parse(sql), known_tables)


def _opinion(tree: exp.Expr | None, known_tables: set[str]) -> Opinion:
    if tree is None or isinstance(tree, exp.Command):
        return Opinion(is_understood=False)
    further = set()
    for node in tree.dfs():
        if type(node) is exp.Select and not node.expressions:
            raise BadSql("the SQL does not parse: it selects nothing", 0)
        if type(node) is exp.Table and isinstance(node.this, exp.Identifier):
            further.add(node.name.upper())
    further -= known_tables
    if further:
        further &= _real_sources(tree)
    return Opinion(True, frozenset(further))


def columns_outside_subqueries(expression: str) -> list[str]:
    tree = parse(expression)
    columns = tree.find_all(exp.Column) if tree else ()
    return [column.parts[0].name.lower() for column in columns if not column.find_ancestor(exp.Select)]


def parse(sql: str, parser: type[Parser] = _DIALECT.parser_class) -> exp.Expr | None:
    budget = _SPARE_NODES
    try:
        tokens = _DIALECT.tokenize(sql)
        budget += _NODES_FOR_A_TOKEN * len(tokens)
        return parser(dialect=_DIALECT, max_nodes=budget).parse(tokens, sql)[0]
    except ParseError as error:
        raise _located(error, sql) from None
    except RecursionError:
        raise GaveUp("it is nested too deeply") from None
    except Exception as error:  # The parser has faults of its own, and they say nothing about the SQL.
        raise GaveUp(f"the parser failed with {type(error).__name__}") from None


def _located(error: ParseError, sql: str) -> Exception:
    found: dict[str, Any] = {"line": 1, "highlight": sql.split()[0], "description": str(error)}
    if error.errors:
        found |= {key: value for key, value in error.errors[0].items() if value}
    if found["description"].startswith("Maximum number of AST nodes"):
        return GaveUp("the parser would take too long")
    cause = re.sub(r" but got .*| for <class.*", "", found["description"], flags=re.DOTALL)
    offset = sum(len(line) + 1 for line in sql.split("\n")[: found["line"] - 1])
    return BadSql(f"the SQL does not parse near `{found['highlight']}` ({cause})", offset, beyond_us=True)


def _real_sources(tree: exp.Expr) -> set[str]:
    """The tables that queries select from, without common table expressions."""
    try:
        scopes = traverse_scope(tree)
    except Exception:  # As above.
        return {table.name.upper() for table in tree.find_all(exp.Table)}
    sources = (source for scope in scopes for source in scope.sources.values())
    return {source.name.upper() for source in sources if isinstance(source, exp.Table)}
