"""Parses users' SQL for the tables, functions and parameters that each statement names."""

import logging
import re
from collections.abc import Iterator
from itertools import accumulate
from typing import Any

from sqlglot import exp
from sqlglot.dialects.databricks import Databricks
from sqlglot.errors import ParseError, TokenError

from generator.loads.common.sql_words import BadSql, Name, Statement, guessed, named, split
from generator.model.limits import MAX_SQL_DEPTH
from generator.runtime.sql import name_parts

logging.getLogger("sqlglot").setLevel(logging.ERROR)  # It warns of every statement that it keeps as plain text.

_TOKENIZER, _PARSER = Databricks().tokenizer(), Databricks().parser()
_QUERIES = (exp.Query, exp.Values)
_CHANGES = (exp.Insert, exp.Merge, exp.Update, exp.Delete)
_DEFINITIONS = (exp.Create, exp.Alter, exp.Drop, exp.TruncateTable, exp.Copy)
_OTHERS = (exp.Set, exp.Analyze, exp.Grant, exp.Revoke, exp.Comment, exp.Describe, exp.Refresh, exp.Declare)
#: Words that the parser does not know, and that name nothing.
_UNKNOWN_WORDS = re.compile(r"(?i)\bwith\s+schema\s+evolution\b|\bdeep(?=\s+clone\b)")
#: Statements that the parser keeps as text, by the words before their one table.
_ABOUT_ONE_TABLE = (("OPTIMIZE",), ("VACUUM",), ("ALTER", "TABLE"), ("ALTER", "VIEW"), ("CACHE", "TABLE"))
_FILE_FORMATS = ("avro", "binaryfile", "csv", "delta", "json", "orc", "parquet", "text", "xml")
_OPT_OUT = "if Databricks takes it, set `infer: false` and list its `depends_on`"


def read_statements(text: str, infer: bool = True) -> list[Statement]:
    if "${" in text:
        message = "Spark replaces `${...}` even inside quotes and comments; use a `:parameter`, or write '$' || '{'"
        raise BadSql(message, text.index("${"))
    temporary: set[str] = set()
    statements = [_parsed(text, each, temporary) if infer else guessed(text, each) for each in split(text)]
    if not statements:
        raise BadSql("there is no SQL statement here", 0)
    # The words are many, and a build holds every load's statements.
    return [statement._replace(words=statement.words[:1]) for statement in statements]


def _parsed(text: str, statement: Statement, temporary: set[str]) -> Statement:
    first, tree = statement.words[0], _tree(text, statement)
    if isinstance(tree, exp.Use):
        raise BadSql("`USE` would change what table names mean; write them as `schema.table`", first.start())
    if isinstance(tree, exp.Command | exp.Cache | None):
        for words in _ABOUT_ONE_TABLE:
            if statement.starts(*words) and len(statement.words) > len(words):
                return statement._replace(names=(named(statement.words[len(words)], "read"),))
        if statement.starts("SET", "TIME", "ZONE"):
            return statement
    if not isinstance(tree, _QUERIES + _CHANGES + _DEFINITIONS + _OTHERS):
        raise BadSql(f"the SQL does not parse from `{first[0]}` on; {_OPT_OUT}", first.start())
    if isinstance(tree, exp.Select) and not tree.expressions:
        raise BadSql("the SQL does not parse: it selects nothing", first.start())
    names = list(_names(tree, statement.start, temporary))
    taken = {name.start for name in names}
    calls = (word for word in statement.words if text.startswith("(", word.end()) and word.start() not in taken)
    # `raw :field` and `struct<a :int>` only look like parameters.
    markers = {marker.name for marker in tree.find_all(exp.Placeholder)} if statement.parameters else set()
    return statement._replace(
        is_query=isinstance(tree, _QUERIES),
        takes_parameters=isinstance(tree, _QUERIES + _CHANGES),
        names=(*names, *(named(word, "called") for word in calls)),
        parameters=tuple(parameter for parameter in statement.parameters if parameter[0] in markers),
    )


def _tree(text: str, statement: Statement) -> exp.Expr | None:
    first, sql = statement.words[0], text[statement.start : statement.end]
    if len(sql) > MAX_SQL_DEPTH and _depth(sql) > MAX_SQL_DEPTH:
        raise BadSql(f"the SQL is nested more than {MAX_SQL_DEPTH} deep", first.start())
    if first[0].upper() in ("MERGE", "INSERT", "CREATE"):
        sql = _UNKNOWN_WORDS.sub(lambda words: re.sub(r"\S", " ", words[0]), sql)
    try:
        return _PARSER.parse(_TOKENIZER.tokenize(sql), sql)[0]
    except (TokenError, RecursionError):
        return None
    except ParseError as error:
        found: dict[str, Any] = {"line": 1, "highlight": first[0], "description": str(error)}
        found |= error.errors[0] if error.errors else {}
        before = sum(len(line) + 1 for line in sql.split("\n")[: found["line"] - 1])
        cause = re.sub(r" but got .*| for <class.*", "", found["description"], flags=re.DOTALL)
        message = f"the SQL does not parse near `{found['highlight']}` ({cause}); {_OPT_OUT}"
        raise BadSql(message, statement.start + before) from None


def _depth(sql: str) -> int:
    """How deep brackets or types nest, roughly. The compiled parser would overflow the stack before it complained."""
    nests = ((r"[(\[]|([)\]])"), (r"(?i)(?:array|map|struct)\s*<|(>)"))
    steps = ([-1 if closing else 1 for closing in re.findall(nest, sql)] for nest in nests)
    return max(max(accumulate(each, lambda depth, step: max(depth + step, 0), initial=0)) for each in steps)


def _names(tree: exp.Expr, offset: int, temporary: set[str]) -> Iterator[Name]:
    subject = "" if isinstance(tree, _QUERIES) else str(tree.args.get("kind")).upper()
    is_temporary = isinstance(tree, exp.Create) and tree.find(exp.TemporaryProperty)
    for node in tree.find_all(exp.Table, exp.Column):
        parent = node.parent
        if isinstance(node, exp.Column):
            if isinstance(parent, exp.Anonymous) and parent.name.upper() == "TABLE":  # an argument of a table function
                if node.table or not (node.name.lower() in temporary or _is_cte(node)):
                    yield _name(node.parts, offset)
            elif node.args.get("db"):
                yield _name(node.parts[: 3 if node.args.get("catalog") else 2], offset)._replace(role="qualifier")
        elif not isinstance(node, exp.Table) or isinstance(parent, exp.JoinHint):
            continue
        elif subject in ("SCHEMA", "DATABASE", "CATALOG", "VOLUME"):
            yield _name(node.parts, offset)._replace(role="schema")
        elif isinstance(node.this, exp.Anonymous) and node.this.name.lower() in ("identifier", "table_changes"):
            yield _named_in_a_string(node.this, offset)
        elif isinstance(parent, exp.UserDefinedFunction) or (subject == "FUNCTION" and parent is tree):
            if not is_temporary:
                yield _name(node.parts, offset)._replace(role="defined" if isinstance(tree, _DEFINITIONS) else "called")
        elif isinstance(node.this, exp.Identifier | exp.Dot) and not (
            node.db.lower() in _FILE_FORMATS and "/" in node.name
        ):
            written = _is_written(node, tree)
            if written and is_temporary:
                temporary.add(node.name.lower())
            if node.db or not (node.name.lower() in temporary or (not written and _is_cte(node))):
                yield _name(node.parts, offset)._replace(role="written" if written else "read")


def _named_in_a_string(function: exp.Anonymous, offset: int) -> Name:
    argument, start = next(iter(function.expressions), None), offset + function.meta.get("start", 0)
    if not (argument and argument.is_string and name_parts(argument.name)):
        raise BadSql("this table is only known at run time; set `infer: false` and list the `depends_on`", start)
    return Name(tuple(name_parts(argument.name)), start, start, "literal")


def _name(parts: list[exp.Expr] | list[exp.Identifier], offset: int) -> Name:
    start, end = parts[0].meta.get("start", 0), parts[-1].meta.get("end", 0) + 1
    return Name(tuple(part.name for part in parts), offset + start, offset + end)


def _is_written(table: exp.Table, tree: exp.Expr) -> bool:
    node = table.parent if isinstance(table.parent, exp.Schema) else table
    is_subject = node.parent is tree and node.arg_key in ("this", "tables", "expressions")
    return (is_subject and isinstance(tree, _CHANGES + _DEFINITIONS)) or isinstance(table.parent, exp.AlterRename)


def _is_cte(table: exp.Table | exp.Column) -> bool:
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
