"""Databricks SQL that one or both local engines lack or misread, rewritten into what they take."""

import re
from collections.abc import Callable

from generator.local.statements import Statement
from generator.runtime.sql import quoted

#: Asks the engine for the columns of a query.
Columns = Callable[[str], list[str]]

_AFTER_SELECT = ("ORDER", "LIMIT", "UNION", "EXCEPT", "INTERSECT")


def portable(statement: Statement, columns: Columns) -> Statement:
    """For both engines. QUALIFY is Databricks' own."""
    while at := next(
        (at for at in statement.places("QUALIFY") if statement.word(at - 1) not in (".", "AS", ",", "SELECT")), 0
    ):
        select, source, end = _select_around(statement, at)
        if not source < at < end - 1:
            break
        statement = _without_qualify(statement, columns, select, source, at, end)
    return statement


def _without_qualify(statement: Statement, columns: Columns, select: int, source: int, at: int, end: int) -> Statement:
    first = select + 1 + (statement.word(select + 1) == "DISTINCT")
    windows = {
        statement.words[item[-1]]: f"({statement.part(item.start, item[-1] - (statement.words[item[-2]] == 'AS'))})"
        for item in statement.items(first, source)
        if "OVER" in statement.words[item.start : item.stop] and statement.words[item[-1]] != ")"
    }
    condition = Statement(statement.part(at + 1, end))
    condition = condition.edited((n, n + 1, windows[word]) for n, word in enumerate(condition.words) if word in windows)
    values, rest = statement.part(first, source), statement.part(source, at)
    names = ", ".join(map(quoted, columns(f"{_defined_before(statement, select)} SELECT {values} {rest}")))
    inner = f"SELECT {values}, ({condition.text}) AS gen_qualifies {rest}"
    return statement.edited([(first, end, f"{names} FROM ({inner}) WHERE gen_qualifies")])


def _select_around(statement: Statement, at: int) -> tuple[int, int, int]:
    """Where the SELECT that holds a token begins, where its FROM stands, and where it ends."""
    depth, size = statement.tokens[at].depth, len(statement.words)
    level = [index for index, token in enumerate(statement.tokens) if token.depth <= depth]
    select = max((index for index in level if index < at and statement.words[index] == "SELECT"), default=size)
    source = next((index for index in level if index > select and statement.words[index] == "FROM"), size)
    ends = (
        n
        for n in level
        if n > max(at, source) and (statement.tokens[n].depth < depth or statement.words[n] in _AFTER_SELECT)
    )
    return select, source, next(ends, size)


def _defined_before(statement: Statement, at: int) -> str:
    """A WITH clause of the named queries that a token can see."""
    seen = []
    for start in statement.places("WITH"):
        depth, first = statement.tokens[start].depth, start + 1
        if start < at and all(token.depth >= depth for token in statement.tokens[start:at]):
            while statement.word(first + 1) == "AS" and (after := statement.after_group(first + 2)) <= at:
                seen.append(statement.part(first, after))
                first = after + 1 if statement.word(after) == "," else at
    return f"WITH {', '.join(seen)}" if seen else ""


def for_sail(statement: Statement, columns: Columns) -> Statement:
    for rewrite in (_truncate, _table_clauses, _group_references, _doubled_quotes):
        statement = rewrite(statement)
    while at := next((at for at in statement.places("EXCEPT") if statement.word(at - 1) == "*"), 0):
        statement = _without_except(statement, columns, at)
    return statement


def _without_except(statement: Statement, columns: Columns, at: int) -> Statement:
    """Spells out `* EXCEPT (a, b)`."""
    select, source, end = _select_around(statement, at)
    if inner := next((n for n in statement.places("EXCEPT") if source < n < end and statement.word(n - 1) == "*"), 0):
        return _without_except(statement, columns, inner)
    first, after = at - 1 - 2 * (statement.word(at - 2) == "."), statement.after_group(at + 1)
    left_out = {word.strip("`") for word in statement.words[at + 2 : after - 1]}
    found = columns(
        f"{_defined_before(statement, select)} SELECT {statement.part(first, at)} {statement.part(source, end)}"
    )
    owner = statement.part(first, at).removesuffix("*")
    return statement.edited([(first, after, ", ".join(owner + quoted(n) for n in found if n.upper() not in left_out))])


def _doubled_quotes(statement: Statement) -> Statement:
    """Sail reads `'it''s'` as two strings, and so as `its`."""
    return statement.edited(
        (
            index,
            index + 1,
            "'" + re.sub(r"(\\.)|(')'", lambda m: m[1] or "\\'", token.text[1:-1], flags=re.DOTALL) + "'",
        )
        for index, token in enumerate(statement.tokens)
        if token.text.startswith("'") and "''" in token.text[1:-1]
    )


def _truncate(statement: Statement) -> Statement:
    plain = statement.starts("TRUNCATE TABLE") and not statement.find("PARTITION")
    return statement.edited([(0, 2, "DELETE FROM")]) if plain else statement


def _table_clauses(statement: Statement) -> Statement:
    """Drops clustering and `delta.` properties, which tune Databricks' storage, and makes a new table a Delta table."""
    if not statement.starts(r"(CREATE (OR REPLACE )?|REPLACE |ALTER )TABLE") or not statement.target:
        return statement
    edits, after = [], statement.target.after
    end = statement.find("AS", start=after) or len(statement.words)
    if (at := statement.find("CLUSTER", "BY")) and at < end:
        edits.append((at, statement.after_group(at + 2) if statement.word(at + 2) == "(" else at + 3, ""))
    if (at := statement.find("TBLPROPERTIES", "(")) and at < end:
        close = statement.after_group(at + 1)
        pairs = [statement.part(item.start, item.stop) for item in statement.items(at + 2, close - 1)]
        kept = [pair for pair in pairs if not pair.lstrip("'\"").startswith("delta.")]
        edits.append((at, close, f"TBLPROPERTIES ({', '.join(kept)})" if kept else ""))
    if not statement.starts("ALTER") and (statement.find("USING") or end) >= end:
        last = (statement.after_group(after) if statement.word(after) == "(" else after) - 1
        edits.append((last, last + 1, f"{statement.tokens[last].text} USING DELTA"))
    return statement.edited(edits)


def _group_references(statement: Statement) -> Statement:
    """In `regexp_replace`, Sail takes `$1x` for a group named `1x`, and puts nothing in its place."""
    edits = []
    for at in statement.places("REGEXP_REPLACE"):
        if statement.word(at + 1) == "(":
            arguments = statement.items(at + 2, statement.after_group(at + 1) - 1)
            for index in arguments[2] if len(arguments) > 2 else ():
                edits.append((index, index + 1, re.sub(r"\$(\d)(?=\w)", r"${\1}", statement.tokens[index].text)))
    return statement.edited(set(edits))
