"""Databricks SQL that Sail lacks or misreads, rewritten into what it takes."""

import re

from generator.engines.dialect import Columns, defined_before, select_around
from generator.runtime.sql import quoted
from generator.sql.tokens import Statement

#: How a generated load picks its deliveries, as the words of a statement.
_DELIVERED = re.compile(r"WHERE LOAD_TS BETWEEN (CAST \( '[^']*' AS TIMESTAMP \) AND ?){2}")
#: Sail needs to be told of type widening, as Delta does.
_FOR_DATABRICKS = re.compile(r"""['"]?delta\.(?!enableTypeWidening)""")


def for_sail(statement: Statement, columns: Columns) -> Statement:
    for rewrite in _SAIL_REWRITES:
        statement = rewrite(statement)
    while at := next((at for at in statement.places("EXCEPT") if statement.word(at - 1) == "*"), 0):
        statement = _without_except(statement, columns, at)
    return statement


def _without_except(statement: Statement, columns: Columns, at: int) -> Statement:
    """Spells out `* EXCEPT (a, b)`."""
    select, source, end = select_around(statement, at)
    if inner := next((n for n in statement.places("EXCEPT") if source < n < end and statement.word(n - 1) == "*"), 0):
        return _without_except(statement, columns, inner)
    first, after = at - 1 - 2 * (statement.word(at - 2) == "."), statement.after_group(at + 1)
    left_out = {word.strip("`") for word in statement.words[at + 2 : after - 1]}
    found = columns(
        f"{defined_before(statement, select)} SELECT {statement.part(first, at)} {statement.part(source, end)}"
    )
    owner = statement.part(first, at).removesuffix("*")
    return statement.edited([(first, after, ", ".join(owner + quoted(n) for n in found if n.upper() not in left_out))])


def _raise_error(statement: Statement) -> Statement:
    """Spark marks such an error as the query's own, and genrun goes by that mark."""
    calls = [at + 1 for at in statement.places("RAISE_ERROR") if statement.word(at + 1) == "("]
    opened = [(at, at + 1, "(concat('[USER_RAISED_EXCEPTION] ', ") for at in calls]
    return statement.edited([*opened, *((end - 1, end, "))") for end in map(statement.after_group, calls))])


def _describe(statement: Statement) -> Statement:
    bare = statement.starts("DESC(RIBE)?") and [each.first for each in statement.tables] == [1]
    return statement.edited([(0, 1, "DESCRIBE TABLE")]) if bare else statement


def _with_before_insert(statement: Statement) -> Statement:
    if not (statement.starts("WITH") and statement.target and (insert := statement.find("INSERT"))):
        return statement
    if not (select := statement.find("SELECT", start=insert)):
        return statement
    return Statement(f"{statement.part(insert, select)} {statement.part(0, insert)} {statement.part(select)}")


def _group_by_all(statement: Statement) -> Statement:
    edits = []
    for at in statement.places("ALL"):
        if statement.words[at - 2 : at] == ["GROUP", "BY"]:
            select, source, _ = select_around(statement, at)
            items = statement.items(select + 1 + (statement.word(select + 1) == "DISTINCT"), source)
            keys = [str(n) for n, item in enumerate(items, 1) if _is_group_key(statement.part(item.start, item.stop))]
            edits.append((at - 2, at + 1, f"GROUP BY {', '.join(keys)}" if keys else ""))
    return statement.edited(edits)


def _is_group_key(item: str) -> bool:
    from sqlglot import exp, parse_one

    tree = parse_one(f"SELECT {item}", read="databricks")
    return bool(tree.find(exp.Column)) and not tree.find(exp.AggFunc, exp.Window)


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
        kept = [pair for pair in pairs if not _FOR_DATABRICKS.match(pair)]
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


def _casts_to_text(statement: Statement) -> Statement:
    """Sail keeps a column's least and greatest number as the bounds of its text, and fails if "3" is above "149".

    It keeps no bounds through `concat`. Only `CAST(x AS STRING) AS name` is wrapped, so that columns keep their names.
    """
    edits = []
    for at in statement.places("CAST"):
        if statement.word(at + 1) == "(" and statement.word(at - 1) != "(":
            end = statement.after_group(at + 1)
            if statement.words[end - 3 : end + 1] == ["AS", "STRING", ")", "AS"]:
                edits += [(at, at + 1, "concat(CAST"), (end - 1, end, "), '')")]
    return statement.edited(edits)


def _delivery_range(statement: Statement) -> Statement:
    """Sail takes a column that a filter holds to one value for sorted, and then groups by it several times as slowly.

    So a wider range limits the files to read, and `least`, which it cannot see through, draws the exact line.
    """
    edits = []
    for at in statement.places("BETWEEN"):
        if _DELIVERED.match(" ".join(statement.words[at - 2 : at + 15])):
            middle = statement.after_group(at + 2)
            end = statement.after_group(middle + 2)
            since, until = statement.part(at + 1, middle), statement.part(middle + 1, end)
            wider = f">= {since} AND load_ts < {until} + INTERVAL 1 SECOND"
            edits.append((at, end, f"{wider} AND least(load_ts, {until}) = load_ts"))
    return statement.edited(edits)


_SAIL_REWRITES = (
    _raise_error,
    _describe,
    _with_before_insert,
    _group_by_all,
    _table_clauses,
    _group_references,
    _casts_to_text,
    _delivery_range,
)
