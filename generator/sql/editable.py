"""One statement, for a local engine to look at and to change a part of. The rest stays as it was written."""

import re
from collections.abc import Iterable
from functools import cached_property
from typing import NamedTuple

from generator.runtime.sql import name_parts
from generator.sql.blanks import Edit, edited
from generator.sql.heads import Head, head_of
from generator.sql.lexer import Tokens
from generator.sql.tables import TablePlace, table_places

#: From a token up to another, the text that takes their place.
Replacement = tuple[int, int, str]

_TARGET_ROLES = ("written", "altered", "temporary")


class Mention(NamedTuple):
    """A name in a statement, from the token `first` up to the token `after`."""

    parts: tuple[str, ...]
    first: int
    after: int


class Statement:
    """Positions are indexes of tokens. Making one raises `BadSql` if a quote or a comment is never closed.

    >>> statement = Statement("insert into a.b select * from c; -- why")
    >>> statement.edited((table.first, table.after, "t") for table in statement.tables).text
    'insert into t select * from t'
    """

    def __init__(self, text: str) -> None:
        self.tokens = Tokens(text)
        self.words = self.tokens.words
        while self.words[-1:] == [";"]:
            self.words.pop()
        self.text = text[: self.tokens.ends[len(self.words) - 1]] if self.words else ""
        self.word, self.places, self.after_group = self.tokens.word, self.tokens.places, self.tokens.after_group

    @cached_property
    def depths(self) -> list[int]:
        """How many parentheses are around each token. A parenthesis is outside itself."""
        depths, depth = [], 0
        for word in self.words:
            if word == ")":
                depth -= 1
            depths.append(depth)
            if word == "(":
                depth += 1
        return depths

    def starts(self, pattern: str) -> bool:
        """Whether the first words, in upper case and one space apart, match."""
        return bool(re.match(f"(?:{pattern})(?: |$)", " ".join(self.words[:8])))

    def find(self, *words: str, start: int = 0) -> int | None:
        """Where these words first stand in a row, outside any parentheses."""
        for index in self.places(words[0], start):
            if not self.depths[index] and tuple(self.words[index : index + len(words)]) == words:
                return index
        return None

    def calls(self, function: str) -> list[int]:
        """Where a built-in function is called."""
        return [at for at in self.places(function) if self.word(at + 1) == "(" and self.word(at - 1) != "."]

    def items(self, first: int, after: int) -> list[range]:
        """The comma-separated items among these tokens. The commas of `map<a,b>` separate none."""
        items, start, open_types = [], first, 0
        for index in range(first, after):
            word = self.words[index]
            if word == "<" and self.word(index - 1) in ("MAP", "STRUCT", "ARRAY"):
                open_types += 1
            elif word == ">" and open_types:
                open_types -= 1
            elif word == "," and not open_types and self.depths[index] == self.depths[first]:
                items.append(range(start, index))
                start = index + 1
        if start < after:
            items.append(range(start, after))
        return items

    def part(self, first: int, after: int | None = None) -> str:
        """The text of these tokens, which are counted as in a slice."""
        indexes = range(len(self.words))[first:after]
        if not indexes:
            return ""
        return self.text[self.tokens.starts[indexes[0]] : self.tokens.ends[indexes[-1]]]

    def edited(self, replacements: Iterable[Replacement]) -> "Statement":
        starts, ends = self.tokens.starts, self.tokens.ends
        edits = [Edit(starts[first], ends[after - 1], plain=new) for first, after, new in replacements]
        if not edits:
            return self
        return Statement(edited(self.text, 0, len(self.text), edits).text)

    def name_at(self, first: int) -> Mention | None:
        """A dotted name, or an IDENTIFIER of strings. One that is computed in another way has no parts."""
        if self.word(first) == "IDENTIFIER" and self.word(first + 1) == "(":
            after = self.after_group(first + 1)
            return Mention(self._name_in_strings(first + 2, after - 1), first, after)
        if not self.tokens.is_name(first):
            return None
        parts, after = self.tokens.name_at(first)
        return Mention(parts, first, after)

    @cached_property
    def head(self) -> Head | None:
        return head_of(self.tokens, 0, len(self.words))

    @cached_property
    def table_places(self) -> list[TablePlace]:
        return table_places(self.tokens, self.head, 0, len(self.words))

    @cached_property
    def tables(self) -> list[Mention]:
        """The tables and views that it names, in order, without those that a WITH clause defines."""
        found = []
        for place in self.table_places:
            if place.is_cte or place.role not in ("read", *_TARGET_ROLES):
                continue
            name = self.name_at(place.first)
            if self.words[place.first : place.first + 2] == ["TABLE_CHANGES", "("]:
                first, after = place.first + 2, place.first + 3
                while self.word(after) == "||":
                    after += 2
                name = Mention(self._name_in_strings(first, after), first, after)
            if name and name.parts:
                found.append(name)
        return found

    @cached_property
    def target(self) -> Mention | None:
        """The table or view that it creates, changes or drops."""
        for place in self.table_places:
            if place.role in _TARGET_ROLES:
                return self.name_at(place.first)
        return None

    def _name_in_strings(self, first: int, after: int) -> tuple[str, ...]:
        pieces = [index for index in range(first, after) if self.words[index] != "||"]
        if not all(map(self.tokens.is_string, pieces)):
            return ()
        return tuple(name_parts("".join(map(self.tokens.string, pieces))))
