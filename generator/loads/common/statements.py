"""Reads users' SQL: its statements, and the tables and parameters that each names."""

import logging
import re
from collections.abc import Iterator
from itertools import accumulate
from typing import Any, NamedTuple

from sqlglot import exp
from sqlglot.dialects.databricks import Databricks
from sqlglot.errors import ParseError, TokenError

from generator.model.limits import MAX_SQL_DEPTH

logging.getLogger("sqlglot").setLevel(logging.ERROR)  # It warns of every statement that it keeps as plain text.

_TOKENIZER, _PARSER = Databricks().tokenizer(), Databricks().parser()
_NAME = r"(?:\w+|`(?:[^`]|``)+`)"
_LEXEMES = re.compile(
    rf"""(?P<comment>--[^\n]*|/\*.*?\*/)
    |(?P<text>[rR]'[^']*'|[rR]"[^"]*"|'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|\$\$.*?\$\$)
    |(?P<name>{_NAME}(?:\.{_NAME})*)
    |(?<![\w`:)\]]):(?P<parameter>[A-Za-z_]\w*)
    |(?P<open>['"`]|/\*)
    |(?P<sign>[;{{?])""",
    re.VERBOSE | re.DOTALL,
)
_QUERIES = (exp.Query, exp.Values)
_CHANGES = (exp.Insert, exp.Merge, exp.Update, exp.Delete)
_DEFINITIONS = (exp.Create, exp.Alter, exp.Drop, exp.TruncateTable, exp.Copy)
_OTHERS = (exp.Set, exp.Analyze, exp.Grant, exp.Revoke, exp.Comment, exp.Describe, exp.Refresh, exp.Declare)
_QUERY_WORDS = ("SELECT", "WITH", "FROM", "VALUES", "TABLE")
_UPKEEP_WORDS = ("OPTIMIZE", "VACUUM")
_FILE_FORMATS = ("avro", "binaryfile", "csv", "delta", "json", "orc", "parquet", "text", "xml")
_OPT_OUT = "if Databricks takes it, set `infer: false` and list its `depends_on`"


class BadSql(Exception):
    def __init__(self, message: str, offset: int) -> None:
        super().__init__(message)
        self.offset = offset


class Name(NamedTuple):
    """A table's name, and where it stands in the whole text."""

    parts: tuple[str, ...]
    start: int
    end: int
    #: read, written, qualifier (of a column), literal (in a string), or seen (in SQL that was not parsed).
    role: str = "read"


class Statement(NamedTuple):
    start: int
    end: int
    first_word: re.Match[str]
    is_query: bool = False
    #: Databricks takes parameters in queries and DML only.
    takes_parameters: bool = False
    names: tuple[Name, ...] = ()
    #: Each `:name`, with its offset.
    parameters: tuple[tuple[str, int], ...] = ()

    @property
    def verb(self) -> str:
        return self.first_word[0].upper()


def read_statements(text: str, infer: bool = True) -> list[Statement]:
    if "${" in text:
        message = "Spark replaces `${...}` even inside quotes and comments; use a `:parameter`, or write '$' || '{'"
        raise BadSql(message, text.index("${"))
    statements = list(_split(text, infer))
    if not statements:
        raise BadSql("there is no SQL statement here", 0)
    temporary: set[str] = set()
    return [_parsed(text, statement, temporary) for statement in statements] if infer else statements


def _split(text: str, infer: bool) -> Iterator[Statement]:
    """Statements as far as words and signs tell."""
    start, names, parameters = 0, list[re.Match[str]](), list[tuple[str, int]]()
    for lexeme in _LEXEMES.finditer(text + "\n;"):
        if lexeme.lastgroup == "name":
            names.append(lexeme)
        elif lexeme.lastgroup == "parameter":
            parameters.append((lexeme["parameter"], lexeme.start()))
        elif lexeme.lastgroup == "open":
            raise BadSql(f"this {lexeme[0]} is never closed", lexeme.start())
        elif lexeme[0] == "{":
            raise BadSql("SQL is not a template here; name tables plainly, and parameters as `:name`", lexeme.start())
        elif lexeme[0] == "?" and not text.startswith("?::", lexeme.start()):
            raise BadSql("a parameter needs a name, as in `:dt`", lexeme.start())
        elif lexeme[0] == ";" and not names:
            start = lexeme.end()
        elif lexeme[0] == ";" and (names[0][0].upper() != "BEGIN" or lexeme.start() > len(text)):
            statement = Statement(start, min(lexeme.start(), len(text)), names[0], parameters=tuple(parameters))
            yield statement if infer and statement.verb not in _UPKEEP_WORDS else _unparsed(statement, names)
            start, names, parameters = lexeme.end(), [], []


def _unparsed(statement: Statement, names: list[re.Match[str]]) -> Statement:
    if statement.verb in _UPKEEP_WORDS:
        tables, role = names[1:2], "read"
    else:
        tables, role = [name for name in names if "." in name[0]], "seen"
    inserts = statement.verb in ("WITH", "FROM") and any(name[0].upper() in ("INSERT", "MERGE") for name in names)
    return statement._replace(
        is_query=statement.verb in _QUERY_WORDS and not inserts,
        takes_parameters=statement.verb in (*_QUERY_WORDS, "INSERT", "MERGE", "UPDATE", "DELETE", "BEGIN", "EXECUTE"),
        names=tuple(Name(name_parts(name[0]), name.start(), name.end(), role) for name in tables),
    )


def name_parts(name: str) -> tuple[str, ...]:
    """
    >>> name_parts("a.`b.c`")
    ('a', 'b.c')
    """
    return tuple(part[1:-1].replace("``", "`") if part[0] == "`" else part for part in re.findall(_NAME, name))


def _parsed(text: str, statement: Statement, temporary: set[str]) -> Statement:
    offset, sql = statement.start, text[statement.start : statement.end]
    first = statement.first_word
    if statement.verb in _UPKEEP_WORDS:
        return statement
    if len(sql) > MAX_SQL_DEPTH and _depth(sql) > MAX_SQL_DEPTH:
        raise BadSql(f"the SQL is nested more than {MAX_SQL_DEPTH} deep", first.start())
    try:
        tree = _PARSER.parse(_TOKENIZER.tokenize(sql), sql)[0]
    except ParseError as error:
        found: dict[str, Any] = {"line": 1, "highlight": first[0], "description": str(error)}
        found |= error.errors[0] if error.errors else {}
        before = sum(len(line) + 1 for line in sql.split("\n")[: found["line"] - 1])
        cause = re.sub(r" but got .*| for <class.*", "", found["description"], flags=re.DOTALL)
        raise BadSql(
            f"the SQL does not parse near `{found['highlight']}` ({cause}); {_OPT_OUT}", offset + before
        ) from None
    except (TokenError, RecursionError):
        tree = None
    if isinstance(tree, exp.Use):
        raise BadSql("`USE` would change what table names mean; write them as `schema.table`", first.start())
    if not isinstance(tree, _QUERIES + _CHANGES + _DEFINITIONS + _OTHERS):
        raise BadSql(f"the SQL does not parse from `{first[0]}` on; {_OPT_OUT}", first.start())
    if isinstance(tree, exp.Select) and not tree.expressions:
        raise BadSql("the SQL does not parse: it selects nothing", first.start())
    names = tuple(_names(tree, offset, temporary))
    return statement._replace(
        is_query=isinstance(tree, _QUERIES), takes_parameters=isinstance(tree, _QUERIES + _CHANGES), names=names
    )


def _depth(sql: str) -> int:
    """How deep brackets or types nest, roughly. The compiled parser would overflow the stack before it complained."""
    nests = ((r"[(\[]|([)\]])"), (r"(?i)(?:array|map|struct)\s*<|(>)"))
    steps = ([-1 if closing else 1 for closing in re.findall(nest, sql)] for nest in nests)
    return max(max(accumulate(each, lambda depth, step: max(depth + step, 0), initial=0)) for each in steps)


def _names(tree: exp.Expr, offset: int, temporary: set[str]) -> Iterator[Name]:
    if isinstance(tree, (exp.Create, exp.Drop, exp.Comment, exp.Grant)) and str(tree.args.get("kind")).upper() in (
        "SCHEMA",
        "DATABASE",
        "CATALOG",
        "VOLUME",
    ):
        return
    for node in tree.find_all(exp.Table, exp.Column):
        if isinstance(node, exp.Column):
            if node.args.get("db") and not node.args.get("catalog"):
                yield _name(node.parts[:2], offset, "qualifier")
        elif isinstance(node.this, exp.Anonymous) and node.this.name.lower() in ("identifier", "table_changes"):
            argument, start = next(iter(node.this.expressions), None), offset + node.this.meta.get("start", 0)
            if not (argument and argument.is_string and name_parts(argument.name)):
                raise BadSql(
                    "this table is only known at run time; set `infer: false` and list the `depends_on`", start
                )
            yield Name(name_parts(argument.name), start, start, "literal")
        elif isinstance(node, exp.Table) and isinstance(node.this, exp.Identifier | exp.Dot):
            name = node.name.lower()
            if isinstance(node.parent, exp.UserDefinedFunction) or (node.db.lower() in _FILE_FORMATS and "/" in name):
                continue
            written = _is_written(node, tree)
            if written and isinstance(tree, exp.Create) and tree.find(exp.TemporaryProperty):
                temporary.add(name)
            if node.db or not (name in temporary or (not written and _is_cte(node))):
                yield _name(node.parts, offset, "written" if written else "read")


def _name(parts: list[exp.Expr] | list[exp.Identifier], offset: int, role: str) -> Name:
    start, end = parts[0].meta.get("start", 0), parts[-1].meta.get("end", 0) + 1
    return Name(tuple(part.name for part in parts), offset + start, offset + end, role)


def _is_written(table: exp.Table, tree: exp.Expr) -> bool:
    node = table.parent if isinstance(table.parent, exp.Schema) else table
    return (
        node.parent is tree
        and isinstance(tree, _CHANGES + _DEFINITIONS)
        and node.arg_key in ("this", "tables", "expressions")
    )


def _is_cte(table: exp.Table) -> bool:
    """In `with orders as (select * from orders)`, the inner name is a real table."""
    inner: exp.Expr = table
    while outer := inner.parent:
        visible = []
        if isinstance(outer, exp.With):
            visible = outer.expressions[: (inner.index or 0) + bool(outer.args.get("recursive"))]
        elif (clause := outer.args.get("with_")) and clause is not inner:
            visible = clause.expressions
        if any(cte.alias.lower() == table.name.lower() for cte in visible):
            return True
        inner = outer
    return False
