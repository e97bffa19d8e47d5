"""Just enough reading of a SQL statement to find its tables and change a part of it, keeping the rest as written."""

import re
from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import NamedTuple

from generator.runtime.sql import OPAQUE, name_parts

_TOKEN = re.compile(OPAQUE + r"|\w+|\|\||\S", re.DOTALL)
_NAME = re.compile(r"`.*`|(?!\d+$)\w+$", re.DOTALL)
_BEFORE_TABLE = {"JOIN", "INTO", "TABLE", "VIEW", "OVERWRITE", "EXISTS", "UPDATE", "USING", "DESCRIBE", "TBLPROPERTIES"}
_NO_TABLE = {"TABLE", "IF", "SET", "SELECT", "VALUES", "LATERAL", "EXTENDED", "HISTORY", "DETAIL"}
_AFTER_FROM = {"WHERE", "GROUP", "ORDER", "HAVING", "QUALIFY", "WINDOW", "SELECT", "LIMIT", "SORT", "CLUSTER", "VIEW"}
_WRITES = {"CREATE", "REPLACE", "INSERT", "MERGE", "UPDATE", "DELETE", "ALTER", "DROP", "TRUNCATE"}


class Token(NamedTuple):
    text: str
    start: int
    end: int
    depth: int  # Of parentheses. A parenthesis is outside itself.


class Mention(NamedTuple):
    """A table's name in a statement, from the token `first` up to the token `after`."""

    parts: list[str]
    first: int
    after: int


class Statement:
    def __init__(self, text: str) -> None:
        self.tokens: list[Token] = []
        depth = 0
        for match in _TOKEN.finditer(text):
            if not match[0].startswith(("--", "/*")):
                depth -= match[0] == ")"
                self.tokens.append(Token(match[0], match.start(), match.end(), depth))
                depth += match[0] == "("
        while self.tokens and self.tokens[-1].text == ";":
            self.tokens.pop()
        self.text = text[: self.tokens[-1].end] if self.tokens else ""
        self.words = [token.text.upper() for token in self.tokens]

    def word(self, index: int) -> str:
        return self.words[index] if 0 <= index < len(self.words) else ""

    def starts(self, pattern: str) -> bool:
        """Whether the first words, in upper case and one space apart, match."""
        return bool(re.match(f"(?:{pattern})(?: |$)", " ".join(self.words[:8])))

    def find(self, *words: str, start: int = 0) -> int | None:
        """Where these words first stand in a row, outside any parentheses."""
        for index in range(start, len(self.words)):
            if not self.tokens[index].depth and tuple(self.words[index : index + len(words)]) == words:
                return index
        return None

    def places(self, word: str) -> list[int]:
        return [index for index, each in enumerate(self.words) if each == word]

    def after_group(self, opening: int) -> int:
        """The token that follows the parentheses opened here."""
        depth = self.tokens[opening].depth
        closers = (index for index in range(opening + 1, len(self.tokens)) if self.tokens[index].depth == depth)
        return next(closers, len(self.tokens) - 1) + 1

    def items(self, first: int, after: int) -> list[range]:
        """The comma-separated items among these tokens. The commas of `map<a,b>` separate none."""
        items, start, angles = [], first, 0
        for index in range(first, after):
            word = self.words[index]
            angles += word == "<" and self.word(index - 1) in ("MAP", "STRUCT", "ARRAY")
            angles -= word == ">" and angles > 0
            if word == "," and not angles and self.tokens[index].depth == self.tokens[first].depth:
                items.append(range(start, index))
                start = index + 1
        return [*items, range(start, after)] if start < after else items

    def part(self, first: int, after: int | None = None) -> str:
        tokens = self.tokens[first:after]
        return self.text[tokens[0].start : tokens[-1].end] if tokens else ""

    def edited(self, edits: Iterable[tuple[int, int, str]]) -> "Statement":
        """A copy in which, for each edit, the tokens from `first` up to `after` are the new text."""
        text = self.text
        for first, after, new in sorted(edits, reverse=True):
            text = text[: self.tokens[first].start] + new + text[self.tokens[after - 1].end :]
        return self if text == self.text else Statement(text)

    def name_at(self, first: int) -> Mention | None:
        if self.word(first) == "IDENTIFIER" and self.word(first + 1) == "(":
            after = self.after_group(first + 1)
            pieces = [token.text for token in self.tokens[first + 2 : after - 1] if token.text != "||"]
            constant = all(piece.startswith("'") for piece in pieces)
            return Mention(name_parts("".join(piece[1:-1] for piece in pieces)), first, after) if constant else None
        if not _NAME.match(self.word(first)):
            return None
        after = first + 1
        while self.word(after) == "." and _NAME.match(self.word(after + 1)):
            after += 2
        return Mention(name_parts("".join(token.text for token in self.tokens[first:after])), first, after)

    @cached_property
    def tables(self) -> list[Mention]:
        """The names that stand where a table may, in order, without those that a WITH clause defines."""
        defined = {
            self.words[index - 1 if self.words[index - 1] != ")" else self._opening(index - 1) - 1].strip("`")
            for index in range(1, len(self.words))
            if self.words[index] == "AS" and self.word(index + 1) == "(" and "WITH" in self.words[:index]
        }
        named = filter(None, map(self.name_at, self._table_places()))
        return [
            mention
            for mention in named
            if mention.parts
            and (len(mention.parts) > 1 or mention.parts[0].upper() not in defined or self._is_target(mention))
        ]

    @cached_property
    def target(self) -> Mention | None:
        """The table or view that the statement creates, changes or drops."""
        return next(filter(self._is_target, self.tables), None)

    def _is_target(self, mention: Mention) -> bool:
        if self.tokens[mention.first].depth:
            return False
        if self.word(0) in _WRITES:
            return mention.first == next(self._table_places())
        return self.word(0) == "WITH" and bool(
            {"INTO", "OVERWRITE"} & set(self.words[mention.first - 2 : mention.first])
        )

    def _opening(self, closing: int) -> int:
        depth = self.tokens[closing].depth
        return next((index for index in range(closing - 1, 0, -1) if self.tokens[index].depth == depth), 1)

    def _table_places(self) -> Iterator[int]:
        clause = {0: ""}  # What each depth is in the middle of.
        for index, word in enumerate(self.words):
            depth = self.tokens[index].depth
            # `extract(day FROM x)` and `IS DISTINCT FROM x` name no table.
            is_from = word == "FROM" and (clause.get(depth) or not depth) and self.word(index - 1) != "DISTINCT"
            if word == "VALUES" and clause.get(depth) == "FROM":
                clause[depth] = word
            elif clause.get(depth) == "VALUES" and word in (",", "JOIN") and self.word(index + 1) != "(":
                clause[depth] = "FROM"
            joined = word in (",", "(") and clause.get(depth) == "FROM"
            if word == "(":
                joined = joined and self.word(index - 1) in ("FROM", "JOIN", ",", "(")
                clause[depth + 1] = "FROM" if joined else ""
            elif is_from or word in _AFTER_FROM:
                clause[depth] = word
            keyword = word in _BEFORE_TABLE and self.word(index - 1) not in (".", "AS", "LATERAL")
            if word == "USING":
                keyword = self.word(0) in ("MERGE", "WITH")
            special = index < 2 and word in ("EXTENDED", "HISTORY", "DETAIL", "DESC", "OPTIMIZE", "VACUUM")
            cloned = self.word(0) == "CREATE" and word in ("LIKE", "CLONE") and not depth and not clause[0]
            if (is_from or joined or keyword or special or cloned) and self.word(index + 1) not in _NO_TABLE:
                yield index + 1
