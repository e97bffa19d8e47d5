"""SQL as far as words and signs tell: where statements end, and what they seem to name."""

import re
from collections.abc import Iterator
from typing import Literal, NamedTuple

from generator.runtime.handwritten import written_table
from generator.runtime.sql import OPAQUE, name_parts

_NAME = r"(?:\w+|`(?:[^`]|``)+`)"
_LEXEMES = re.compile(
    r"""(?P<end>;|^-- COMMAND -{10}$)|(?P<magic>^-- MAGIC +%(?!md)\w+)"""
    rf"""|(?![rR]['"])(?P<name>{_NAME}(?:\.{_NAME})*)"""
    rf"""|{OPAQUE}|\$\$.*?\$\$|(?<![\w`:)\]]):(?P<parameter>[A-Za-z_]\w*)|(?P<open>['"`]|/\*)|(?P<sign>[{{?])""",
    re.DOTALL | re.MULTILINE,
)
_QUERY_WORDS = ("SELECT", "WITH", "FROM", "VALUES", "TABLE")
_CHANGE_WORDS = ("INSERT", "MERGE", "UPDATE", "DELETE")


class BadSql(Exception):
    def __init__(self, message: str, offset: int) -> None:
        super().__init__(message)
        self.offset = offset


class Name(NamedTuple):
    """A name, and where it stands in the whole text."""

    parts: tuple[str, ...]
    start: int
    end: int
    #: A table that is read or written, qualifies a column, stands in a string, or may be meant in unparsed SQL;
    #: a function that is defined or called; or a schema that the statement is about.
    role: Literal["read", "written", "qualifier", "literal", "seen", "defined", "called", "schema"] = "read"


class Statement(NamedTuple):
    start: int
    end: int
    #: Plain and dotted names, keywords among them.
    words: tuple[re.Match[str], ...]
    #: Each `:name`, with its offset.
    parameters: tuple[tuple[str, int], ...]
    is_query: bool = False
    #: Databricks takes parameters in queries and DML only.
    takes_parameters: bool = False
    names: tuple[Name, ...] = ()

    def starts(self, *words: str) -> bool:
        return tuple(word[0].upper() for word in self.words[: len(words)]) == words


def split(text: str) -> Iterator[Statement]:
    """A `;` ends a statement, and so does the cell marker of an exported SQL notebook."""
    start, words, parameters = 0, list[re.Match[str]](), list[tuple[str, int]]()
    for lexeme in _LEXEMES.finditer(text + "\n;"):
        kind, at = lexeme.lastgroup, lexeme.start()
        if kind == "name":
            words.append(lexeme)
        elif kind == "parameter":
            parameters.append((lexeme["parameter"], at))
        elif kind == "open":
            raise BadSql(f"this {lexeme[0]} is never closed", at)
        elif kind == "magic":
            raise BadSql("this notebook cell is not SQL; run the notebook as a `task` load, from a `_` folder", at)
        elif lexeme[0] == "{":
            raise BadSql("SQL is not a template here; name tables plainly, and parameters as `:name`", at)
        elif lexeme[0] == "?" and not text.startswith("?::", at):
            raise BadSql("a parameter needs a name, as in `:dt`", at)
        elif kind == "end" and not (words and words[0][0].upper() == "BEGIN" and at < len(text)):
            if words:
                yield Statement(start, min(at, len(text)), tuple(words), tuple(parameters))
            start, words, parameters = lexeme.end(), [], []


def guessed(text: str, statement: Statement) -> Statement:
    """For a statement that is not parsed: its first words say what it writes, and any dotted name may be a table."""
    verb, sql = statement.words[0][0].upper(), text[statement.start : statement.end]
    changes = verb in ("WITH", "FROM") and any(word[0].upper() in _CHANGE_WORDS for word in statement.words)
    written = written_table(re.sub(r"(?i)\b(with\s+schema\s+evolution|materialized|streaming|or\s+refresh)\b", "", sql))
    subject = next((word for word in statement.words[1:] if name_parts(word[0]) == written), None)
    return statement._replace(
        is_query=verb in _QUERY_WORDS and not changes,
        takes_parameters=verb in (*_QUERY_WORDS, *_CHANGE_WORDS, "BEGIN", "EXECUTE"),
        names=tuple(
            named(word, "written" if word is subject else "seen")
            for word in statement.words
            if word is subject or "." in word[0]
        ),
    )


def named(word: re.Match[str], role: Literal["read", "written", "seen", "called"]) -> Name:
    return Name(tuple(name_parts(word[0])), word.start(), word.end(), role)
