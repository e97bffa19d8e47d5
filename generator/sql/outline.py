"""What reading a statement gives: all that a build needs of it, as plain data that can be cached."""

from typing import NamedTuple

from generator.sql.blanks import Edit
from generator.sql.heads import Role, StatementKind


class Name(NamedTuple):
    """A name, and where it stands in the whole text."""

    #: As written. Empty if the name has a `pattern`.
    parts: tuple[str, ...]
    start: int
    end: int
    role: Role = "read"
    #: For `IDENTIFIER('raw.' || :name)` this is `raw.<name>`.
    pattern: str = ""
    #: What `USE` has made the catalog and the schema, as patterns. Empty for the load's own.
    catalog: str = ""
    schema: str = ""
    #: It stands inside a string, where it cannot be replaced.
    in_string: bool = False
    #: It stands in a FROM clause, and no alias follows.
    lacks_alias: bool = False
    #: A temporary view that the same statement makes has this name too.
    is_shadowed: bool = False


class Parameter(NamedTuple):
    name: str
    #: The offset of its colon.
    start: int
    #: It stands in a CREATE or an ALTER, outside any `IDENTIFIER()`.
    in_definition: bool = False


class Outline(NamedTuple):
    """One statement. Offsets count from the start of the whole text."""

    #: Its text, with the comments before it.
    start: int
    end: int
    #: The offset of its first word.
    opening: int
    kind: StatementKind
    names: tuple[Name, ...] = ()
    parameters: tuple[Parameter, ...] = ()
    #: See `doubled_quotes`.
    quotes: tuple[Edit, ...] = ()
    #: The last part of each name before a `(`, in lower case. Few are functions of the project.
    calls: tuple[str, ...] = ()
    #: Why its syntax was not checked, if the parser gave up on it.
    unchecked: str = ""
