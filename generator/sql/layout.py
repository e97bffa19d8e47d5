"""Breaks the long lines of generated SQL. Only the space between tokens changes, so the meaning cannot."""

import textwrap
from collections.abc import Iterator
from typing import NamedTuple

from generator.sql.lexer import Tokens, quotes_and_comments

_CONTINUATION = "    "
#: A break that leaves less than this on its line looks worse than one inside brackets.
_SHORTEST_LINE = 20
#: The best places to break come first: before a clause, before a further condition, after a comma.
_CLAUSE, _CONDITION, _LIST_ITEM, _ANYWHERE = range(4)
_BEFORE_WORD = {
    **dict.fromkeys(("FROM", "WHERE", "GROUP", "HAVING", "ORDER", "UNION", "ON", "WHEN", "ELSE"), _CLAUSE),
    **dict.fromkeys(("AND", "OR", "THEN", "||"), _CONDITION),
}


class _Break(NamedTuple):
    #: Of the token that would start the new line.
    offset: int
    depth: int
    rank: int


def wrapped(sql: str, width: int) -> str:
    """Raises `BadSql`. A string, a name or a comment after code is never cut, so its line may stay too long.

    >>> print(wrapped("SELECT greatest(first_value, second_value) AS most, 'a b c' FROM t", 55))
    SELECT greatest(first_value, second_value) AS most,
        'a b c' FROM t
    """
    across_lines = [(start, end) for start, end, _ in quotes_and_comments(sql) if "\n" in sql[start:end]]
    lines, line_start = [], 0
    for line in sql.split("\n"):
        line_end = line_start + len(line)
        if len(line) <= width or any(start <= line_end and line_start < end for start, end in across_lines):
            lines.append(line)
        elif line.lstrip(" ").startswith("-- ") and "\\" not in line:
            lines += _comment_lines(line, width)
        else:
            lines += _code_lines(line, width)
        line_start = line_end + 1
    return "\n".join(lines)


def _breaks(tokens: Tokens) -> Iterator[_Break]:
    depth = 0
    for index, word in enumerate(tokens.words):
        before = tokens.word(index - 1)
        if before == "(":
            depth += 1
        elif before == ")":
            depth -= 1
        # Tokens that touch may be one thing to Spark or to genrun, like `<=>`, `:dt` and `{vault.hub}`.
        is_apart = index > 0 and tokens.ends[index - 1] < tokens.starts[index]
        if before == ",":
            yield _Break(tokens.starts[index], depth, _LIST_ITEM)
        elif is_apart and word in _BEFORE_WORD and before != "CASE":
            yield _Break(tokens.starts[index], depth, _BEFORE_WORD[word])
        elif before == "(" and word != ")":
            yield _Break(tokens.starts[index], depth, _ANYWHERE)
        elif is_apart:
            # Within a phrase such as `a = b` or `x AS y`. Going into brackets is better than that.
            yield _Break(tokens.starts[index], depth + 2, _ANYWHERE)


def _comment_lines(line: str, width: int) -> list[str]:
    margin, _, words = line.partition("-- ")
    wrapper = textwrap.TextWrapper(width - len(margin) - 3, break_long_words=False, break_on_hyphens=False)
    return [f"{margin}-- {part}" for part in wrapper.wrap(words)]


def _code_lines(line: str, width: int) -> list[str]:
    start = len(line) - len(line.lstrip(" "))
    margin = indent = line[:start]
    lines, breaks = [], list(_breaks(Tokens(line)))
    while breaks and len(indent) + len(line) - start > width:
        fitting = [place for place in breaks if len(indent) + place.offset - start <= width]
        good = [place for place in fitting if place.offset - start >= _SHORTEST_LINE]
        # The outermost, then the best kind, then the furthest. If none fits, the nearest.
        chosen = min(good or fitting[-1:] or breaks[:1], key=lambda place: (place.depth, place.rank, -place.offset))
        lines.append(indent + line[start : chosen.offset].rstrip(" "))
        start, indent = chosen.offset, margin + _CONTINUATION
        breaks = breaks[breaks.index(chosen) + 1 :]
    return [*lines, indent + line[start:]]
