"""Tables out of CREATE TABLE and ALTER TABLE statements.

This reads sqlglot's tokens, not its trees: real dumps are full of storage clauses, on which its parser gives up a whole
statement, and the key with it.
"""

import re
from collections.abc import Iterator, Sequence
from itertools import zip_longest
from pathlib import Path
from typing import NamedTuple

from sqlglot import Dialect, TokenType
from sqlglot.dialects import DIALECTS
from sqlglot.errors import TokenError

from generator.diagnostics.codes import Code
from generator.diagnostics.problems import BadMetadata, Place, Problem, Refusal, suggest
from generator.importers.proposal import Notes
from generator.importers.tables_source import Column, ForeignKey, SourceTable, find_table
from generator.reader.document import Unreadable, read_text

#: Lines that a client reads, not the database: they end a statement. The last is the data of pg_dump.
_CLIENT_LINES = re.compile(r"(?im)^[ \t]*(go([ \t]+\d+)?|/|\\[a-z].*)[ \t]*$|^COPY .* FROM stdin;\n(.*\n)*?\\\.$")
_BEFORE_TABLE = {"OR", "REPLACE", "EXTERNAL", "UNLOGGED", "TRANSIENT", "FOREIGN", "SET", "MULTISET", "STREAMING"}
_BEFORE_NAME = {"IF", "NOT", "EXISTS", "ONLY"}
_NO_COLUMN = {"CONSTRAINT", "PRIMARY KEY", "FOREIGN KEY", "CHECK", "UNIQUE", "LIKE"}
#: These start an index or a constraint, unless they name a column.
_PERHAPS_NO_COLUMN = {"KEY", "INDEX", "FULLTEXT", "SPATIAL", "EXCLUDE", "PERIOD", "SUPPLEMENTAL"}
_TYPE_GOES_ON = {"VARYING", "PRECISION", "UNSIGNED", "WITH", "WITHOUT", "LOCAL", "TIME", "ZONE", "RAW"}
_NO_TYPE = {"PRIMARY KEY", "NOT", "NULL", "REFERENCES", "DEFAULT", "AS", "UNIQUE", "CONSTRAINT", "GENERATED", "CHECK"}
_ACTIONS = {"ADD", "ALTER", "MODIFY", "DROP", "RENAME", "CHANGE", "SET", "OWNER", "ENABLE", "DISABLE", "AUTO_INCREMENT"}
_KEEPS_TYPE = {"SET", "UNSET", "RESET", "DROP", "ADD", "COMMENT", "FIRST", "AFTER", "RESTART", "SYNC", "WITH"}
#: Clauses whose parentheses hold no columns.
_HAS_A_LIST = re.compile(r".*BY|OPTIONS|TBLPROPERTIES|WITH|LINEAR")
_STARTS = {"CREATE", "ALTER", ";", "INSERT", "EXEC", "EXECUTE", "GRANT"}
_ALTERED = {"TABLE", "DATABASE", "SCHEMA", "INDEX", "VIEW", "ROLE", "USER", "AUTHORIZATION", *_BEFORE_TABLE}
_ADVICE = "if the SQL is right, give its --dialect"


class _Word(NamedTuple):
    text: str
    #: In upper case; empty for a quoted word.
    keyword: str
    line: int
    #: For `(`: what the parentheses hold.
    inside: list["_Word"]


def read_ddl(files: Sequence[Path], dialect: str, notes: Notes) -> list[SourceTable]:
    if dialect not in (known := [name.lower() for name in DIALECTS]):
        raise Refusal(f"unknown dialect `{dialect}`{suggest(dialect, known)}; there are {', '.join(sorted(known))}")
    tables: list[SourceTable] = []
    changes: list[tuple[tuple[str, ...], list[_Word], Place]] = []
    try:
        for file in files:
            place = Place(file.as_posix())
            for verb, words in _statements(_words(read_text(file), dialect)):
                place = Place(file.as_posix(), verb.line)
                name, rest = _name(words, verb.line)
                if name[-1].startswith("#"):  # A temporary table of a T-SQL procedure.
                    continue
                if verb.keyword == "ALTER":
                    changes.append((name, rest, place))
                elif table := _created(name, rest, place, tables, notes):
                    tables.append(table)
        for name, rest, place in changes:
            if [word.keyword for word in rest[:2]] != ["ATTACH", "PARTITION"]:
                _alter(find_table(name, tables), rest, place, notes)
            elif partition := find_table(_name(rest[2:], place.line)[0], tables):
                tables.remove(partition)
                notes.left_out.append(f"`{partition}`, whose rows are in `{'.'.join(name)}` as a partition")
    except Unreadable as fault:
        raise BadMetadata([Problem(Place(place.path, fault.line), Code.NOT_IMPORTABLE, str(fault))]) from None
    if not tables:
        raise BadMetadata(
            [Problem(Place(files[0].as_posix()), Code.NOT_IMPORTABLE, f"found no CREATE TABLE with columns; {_ADVICE}")]
        )
    return tables


def _words(text: str, dialect: str) -> list[_Word]:
    tokenizer = Dialect.get_or_raise(dialect).tokenizer()
    try:
        tokens = tokenizer.tokenize(_CLIENT_LINES.sub(lambda match: ";" + "\n" * match[0].count("\n"), text))
    except TokenError:
        line = tokenizer.tokens[-1].line if tokenizer.tokens else 1
        raise Unreadable(f"a quote or comment from here on is never closed; {_ADVICE}", line) from None
    levels: list[list[_Word]] = [[]]
    for token in tokens:
        quoted = token.token_type in (TokenType.IDENTIFIER, TokenType.STRING)
        word = _Word(token.text, "" if quoted else token.text.upper(), token.line, [])
        if word.keyword == ")" and len(levels) > 1:
            levels.pop()
            continue
        if word.keyword == ")":
            raise Unreadable("this `)` closes nothing", word.line)
        levels[-1].append(word)
        if word.keyword == "(":
            levels.append(word.inside)
    if len(levels) > 1:
        raise Unreadable("this `(` is never closed", levels[0][-1].line)
    return levels[0]


def _statements(words: list[_Word]) -> Iterator[tuple[_Word, list[_Word]]]:
    """Each CREATE or ALTER of a table, with what follows TABLE. T-SQL needs no semicolons."""
    starts = [
        index
        for index, (word, following) in enumerate(zip_longest(words, words[1:]))
        # In `ALTER TABLE t ALTER COLUMN c`, the second ALTER starts nothing.
        if word.keyword in _STARTS and (word.keyword != "ALTER" or (following and following.keyword in _ALTERED))
    ]
    for start, end in zip(starts, [*starts[1:], len(words)], strict=False):
        rest = _after(words[start + 1 : end], _BEFORE_TABLE)
        if words[start].keyword in ("CREATE", "ALTER") and rest and rest[0].keyword == "TABLE":
            yield words[start], _after(rest[1:], _BEFORE_NAME)


def _after(words: list[_Word], skipped: set[str]) -> list[_Word]:
    return words[next((index for index, word in enumerate(words) if word.keyword not in skipped), len(words)) :]


def _name(words: list[_Word], line: int) -> tuple[tuple[str, ...], list[_Word]]:
    """A name with dots, and the words after it."""
    end = 1
    while words[end : end + 1] and words[end].keyword == ".":
        end += 2
    parts = words[:end:2]
    # BigQuery puts one pair of backticks around a table's whole name.
    name = tuple(part for word in parts for part in word.text.split("."))
    if end > len(words) or not all(name) or any(re.match(r"[^\w#@]", word.keyword) for word in parts):
        raise Unreadable(f"expected a name here; {_ADVICE}", words[0].line if words else line)
    return name, words[end:]


def _items(words: list[_Word]) -> list[list[_Word]]:
    """Cut at commas, but for those of a type such as `map<string, int>`."""
    items: list[list[_Word]] = [[]]
    depth = 0
    for index, word in enumerate(words):
        depth += word.keyword == "<" and words[index - 1].keyword in ("ARRAY", "MAP", "STRUCT")
        depth = max(0, depth - word.keyword.count(">"))
        if word.keyword == "," and not depth:
            items.append([])
        else:
            items[-1].append(word)
    return [item for item in items if item]


def _created(
    name: tuple[str, ...], words: list[_Word], place: Place, tables: list[SourceTable], notes: Notes
) -> SourceTable | None:
    table = SourceTable(name, place)
    starts = (
        index
        for index, word in enumerate(words)
        if word.keyword in ("(", "AS", "OF") and not (index and _HAS_A_LIST.fullmatch(words[index - 1].keyword))
    )
    words = words[next(starts, len(words)) :]
    for item in _items(words[0].inside) if words else ():
        _add(table, item)
    for item in _items(_following(words, "INHERITS")):
        if not (parent := find_table(_name(item, place.line)[0], tables, name)):
            raise Unreadable(f"`{table}` inherits the columns of a table that is not created before it", place.line)
        own = {column.name.lower() for column in table.columns}
        table.columns[:0] = [column for column in parent.columns if column.name.lower() not in own]
    if not table.columns:
        notes.left_out.append(f"`{table}` ({place}), whose statement does not list its columns")
        return None
    if first := next((other for other in tables if str(other).lower() == str(table).lower()), None):
        raise Unreadable(f"`{table}` is created twice; it is also at {first.place}", place.line)
    _add_keys(table, words[1:], None)  # ClickHouse and Spanner state the key after the columns
    if partition := _following(words, "PARTITIONED BY"):  # and Hive, further columns
        for item in _items(partition):
            if len(item) > 1 and item[1].keyword != "(":
                _add(table, item)
    return table


def _alter(table: SourceTable | None, words: list[_Word], place: Place, notes: Notes) -> None:
    """An item with no verb of its own goes on with the one before."""
    verb, unread = "", False
    for item in _items(_after(words, {"WITH", "CHECK", "NOCHECK"})):
        if item[0].keyword in _ACTIONS:
            verb, item = item[0].keyword, _after(item[1:], {"COLUMN", "COLUMNS", *_BEFORE_NAME})
        for part in _items(item[0].inside) if item and item[0].keyword == "(" else [item] * bool(item):
            if verb in ("DROP", "RENAME", "CHANGE"):
                unread |= bool(table)
            elif not table:
                unread |= verb == "ADD"
            elif verb == "ADD" and part[0].keyword not in ("DEFAULT", "PARTITION"):
                _add(table, part)
            elif verb in ("ALTER", "MODIFY"):
                _redefine(table, part)
    if unread:
        notes.left_out.append(
            f"the ALTER TABLE at {place}: only new columns, keys and types of a table created here are read"
        )


def _redefine(table: SourceTable, item: list[_Word]) -> None:
    name, *rest = item
    if [word.keyword for word in rest[:3]] == ["SET", "DATA", "TYPE"]:
        rest = rest[2:]
    for index, column in enumerate(table.columns):
        if column.name.lower() == name.text.lower() and rest and rest[0].keyword not in _KEEPS_TYPE:
            table.columns[index] = column._replace(type=_type(_after(rest, {"TYPE"})) or column.type)
            _add_keys(table, rest, column.name)


def _add(table: SourceTable, item: list[_Word]) -> None:
    first, *rest = item
    # `KEY by_name (name)` is an index, and `key varchar(10)` a column.
    lists_names = any(word.inside and not re.match(r"\d|MAX$", word.inside[0].keyword) for word in rest[:3])
    defined = any(word.keyword in (*_NO_TYPE, "ENUM", "SET") for word in rest[:2])
    is_index = first.keyword in _PERHAPS_NO_COLUMN and lists_names and not defined
    if first.keyword in _NO_COLUMN or is_index:
        _add_keys(table, item, None)
        return
    _name([first._replace(text=first.text.replace(".", "_"))], first.line)
    if any(column.name.lower() == first.text.lower() for column in table.columns):
        raise Unreadable(f"`{table}` has two columns named `{first.text}`", first.line)
    table.columns.append(Column(first.text, _type(rest)))
    _add_keys(table, rest, first.text)


def _type(words: list[_Word]) -> str:
    """The type that a column's definition starts with, without its schema."""
    if words[2:] and words[1].keyword == ".":
        return words[2].text
    length = 0 if not words or words[0].keyword in _NO_TYPE else 1
    while 0 < length < len(words) and words[length].keyword in ("(", "[", "<", *_TYPE_GOES_ON):
        length += 1
    return " ".join(f"({' '.join(p.text for p in w.inside)})" if w.keyword == "(" else w.text for w in words[:length])


def _add_keys(table: SourceTable, words: list[_Word], column: str | None) -> None:
    """The keys that a constraint declares, or the definition of a `column`."""

    def columns(keyword: str) -> tuple[str, ...]:
        return (column,) if column else tuple(item[0].text for item in _items(_following(words, keyword)))

    for index, word in enumerate(words):
        if word.keyword == "PRIMARY KEY":
            table.primary_key[:] = columns("PRIMARY KEY")
        elif word.keyword == "REFERENCES":
            parent, rest = _name(words[index + 1 :], word.line)
            theirs = tuple(item[0].text for item in _items(rest[0].inside)) if rest else ()
            table.foreign_keys.append(ForeignKey(columns("FOREIGN KEY"), parent, theirs))


def _following(words: list[_Word], keyword: str) -> list[_Word]:
    """What the first parentheses after a keyword hold."""
    start = next((index for index, word in enumerate(words) if word.keyword == keyword), len(words))
    return next((word.inside for word in words[start:] if word.keyword == "("), [])
