"""SQL text: quoting, and filling in parameters and table marks without touching literals or comments."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping

#: Text in which nothing is syntax: raw and plain literals, quoted names, comments.
OPAQUE = (
    r"""(?<!\w)[rR](?:'[^']*'|"[^"]*")|'(?:[^'\\]|\\.|'')*'|"(?:[^"\\]|\\.)*"|`(?:[^`]|``)*`"""
    r"|--[^\n]*|/\*(?:/\*.*?\*/|.)*?\*/"
)
_PART = r"(?:[\w-]+|`(?:[^`]|``)+`)"
# A colon straight after a value is a JSON path (`raw:dt`), a cast (`x::date`) or a struct's field.
_BLANK = re.compile(OPAQUE + rf"|(?<![\w:`)\]]):(?P<marker>\w+)|\{{(?P<mark>{_PART}(?:\.{_PART}){{1,2}})\}}", re.DOTALL)
_NO_ALIAS = re.compile(
    r"(\s|--[^\n]*\n?|/\*.*?\*/)*($|[,);]|(where|join|inner|left|right|full|cross|natural|semi|anti|on|using|group|order"
    r"|having|qualify|window|limit|offset|union|except|intersect|minus|lateral|sort|cluster|distribute)\b)",
    re.IGNORECASE | re.DOTALL,
)
_WRITES = re.compile(
    r"(?:\s|--[^\n]*\n|/\*.*?\*/)*(?:(?:insert\s+(?:into|overwrite)|truncate)(?:\s+table)?|merge\s+into|update|delete\s+from"
    rf"|create\s+(?:or\s+replace\s+)?(?:table|view)(?:\s+if\s+not\s+exists)?)\s+\{{?({_PART}(?:\.{_PART})*)",
    re.IGNORECASE | re.DOTALL,
)
# Spark substitutes `${x}` even inside a literal, so that dollar is written as a code point.
_ESCAPES = str.maketrans({"\\": "\\\\", "'": "\\'", "\n": "\\n", "\r": "\\r", "\0": "\\u0000"})


def literal(text: str) -> str:
    r"""Text as a SQL string.

    >>> print(literal("it's ${x}"))
    'it\'s \u0024{x}'
    """
    return "'" + text.translate(_ESCAPES).replace("${", "\\u0024{") + "'"


def quoted(*parts: str) -> str:
    """A name of one or more parts, safe in any statement.

    >>> quoted("my-schema", "order")
    '`my-schema`.`order`'
    """
    return ".".join("`" + part.replace("`", "``") + "`" for part in parts)


def name_parts(name: str) -> list[str]:
    """The parts of a dotted name, whether or not they are quoted.

    >>> name_parts("lake.`raw.v2`.order-lines")
    ['lake', 'raw.v2', 'order-lines']
    """
    return [inside.replace("``", "`") or bare for inside, bare in re.findall(r"`((?:[^`]|``)+)`|([^.`\s]+)", name)]


def written_table(statement: str) -> list[str]:
    """The parts of the name that a statement writes to; none if its first words do not say."""
    return name_parts(match[1]) if (match := _WRITES.match(statement)) else []


def plain_quotes(token: str) -> str:
    r"""A literal's doubled quotes, as escaped ones. Spark 4.0 drops them, and later versions keep one.

    >>> print(plain_quotes("'it''s'"))
    'it\'s'
    """
    if len(token) < 2 or not token.startswith("'"):
        return token
    return "'" + re.sub(r"(\\.)|''", lambda match: match[1] or "\\'", token[1:-1], flags=re.DOTALL) + "'"


def fill(text: str, values: Mapping[str, str], table: Callable[[str], list[str]]) -> str:
    """Replaces each `:name` by its value as a literal, and each `{schema.table}` by the name that `table` gives.

    Literals work where bound parameters do not: in views, in DDL, and behind a temporary view.

    >>> fill("select :dt, ':dt', raw:dt from {a.b}", {"dt": "2026-03-01"}, lambda name: ["me_a", "b"])
    "select '2026-03-01', ':dt', raw:dt from `me_a`.`b`"
    >>> fill("select {a.b}.x from {a.b} join {a.b} c", {}, lambda name: ["passed"])
    'select `b`.x from `passed` AS `b` join `passed` c'
    """

    def filled(match: re.Match[str]) -> str:
        if not match["mark"]:
            return literal(values[match["marker"]]) if match["marker"] in values else plain_quotes(match[0])
        parts, written = table(match["mark"]), name_parts(match["mark"])[-1]
        is_view = len(parts) == 1  # It stands in for the table, so columns must find it under the table's name.
        if text.startswith(".", match.end()):
            return quoted(written) if is_view else quoted(*parts[-2:])
        return quoted(*parts) + (f" AS {quoted(written)}" if is_view and _NO_ALIAS.match(text, match.end()) else "")

    return _BLANK.sub(filled, text)
