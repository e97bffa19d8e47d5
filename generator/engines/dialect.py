"""Databricks SQL that both local engines lack or misread, rewritten into what they take."""

from collections.abc import Callable

from generator.runtime.sql import plain_quotes, quoted
from generator.sql.tokens import Statement

#: Asks the engine for the columns of a query.
Columns = Callable[[str], list[str]]

_AFTER_SELECT = ("ORDER", "LIMIT", "UNION", "EXCEPT", "INTERSECT")


def portable(statement: Statement, columns: Columns) -> Statement:
    doubled = [(index, token.text) for index, token in enumerate(statement.tokens) if "''" in token.text]
    statement = statement.edited((index, index + 1, plain_quotes(text)) for index, text in doubled)
    while at := next(
        (at for at in statement.places("QUALIFY") if statement.word(at - 1) not in (".", "AS", ",", "SELECT")), 0
    ):
        select, source, end = select_around(statement, at)
        if not source < at < end - 1:
            break
        statement = _without_qualify(statement, columns, select, source, at, end)
    return _delete_with_subquery(_truncate(statement))


def _delete_with_subquery(statement: Statement) -> Statement:
    if not (statement.starts("DELETE FROM") and statement.target and "SELECT" in statement.words):
        return statement
    table = statement.part(2, statement.target.after)
    return Statement(f"INSERT OVERWRITE {table} SELECT * FROM {table} EXCEPT ALL SELECT * {statement.part(1)}")


def _truncate(statement: Statement) -> Statement:
    plain = statement.starts("TRUNCATE TABLE") and not statement.find("PARTITION")
    return statement.edited([(0, 2, "DELETE FROM")]) if plain else statement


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
    names = ", ".join(map(quoted, columns(f"{defined_before(statement, select)} SELECT {values} {rest}")))
    inner = f"SELECT {values}, ({condition.text}) AS gen_qualifies {rest}"
    return statement.edited([(first, end, f"{names} FROM ({inner}) WHERE gen_qualifies")])


def select_around(statement: Statement, at: int) -> tuple[int, int, int]:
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


def defined_before(statement: Statement, at: int) -> str:
    """A WITH clause of the named queries that a token can see."""
    seen = []
    for start in statement.places("WITH"):
        depth, first = statement.tokens[start].depth, start + 1
        if start < at and all(token.depth >= depth for token in statement.tokens[start:at]):
            while statement.word(first + 1) == "AS" and (after := statement.after_group(first + 2)) <= at:
                seen.append(statement.part(first, after))
                first = after + 1 if statement.word(after) == "," else at
    return f"WITH {', '.join(seen)}" if seen else ""
