"""Reads JSON a record at a time, and keeps the text of each value: its digits, its nulls and the order of its keys."""

from __future__ import annotations

import io
import json
import re
from collections.abc import Iterator
from typing import IO, Any

from .errors import RunError
from .fields import Fields

#: A file that is cut or broken looks like one long record, which must not fill the memory.
LONGEST_RECORD = 2**27
_CHUNK = 2**20
_MOST_SHAPES = 10_000
_VISIBLE = re.compile(r"\S")


class _Number(str):
    """A number as it was written, since a float would round it."""

    __slots__ = ()


# An object becomes a tuple of pairs, so that a repeated key is not lost. An array becomes a list.
_DECODER = json.JSONDecoder(object_pairs_hook=tuple, parse_float=_Number, parse_int=_Number, parse_constant=_Number)
_quoted = json.JSONEncoder(ensure_ascii=False).encode


def records(origin: str, content: IO[bytes], fields: Fields, array: bool) -> Iterator[list[str | None]]:
    """The text of each wanted field, for each object of a file."""
    marks = [fields.decimal_marks.get(column) for column in fields.names]
    places_by_keys: dict[tuple[str, ...], list[int | None]] = {}
    seen_keys: dict[str, None] = {}
    has_records = False
    for pairs in _objects(origin, content, array):
        has_records = True
        keys, values = zip(*pairs, strict=False) if pairs else ((), ())
        if keys not in places_by_keys:
            if len(places_by_keys) == _MOST_SHAPES:
                places_by_keys.clear()
            places_by_keys[keys] = fields.places(origin, keys)
            seen_keys.update(dict.fromkeys(keys))
        record = []
        for place, mark in zip(places_by_keys[keys], marks, strict=False):
            value = None if place is None else values[place]
            if mark and isinstance(value, _Number):
                value = value.replace(".", mark)
            elif value is not None and not isinstance(value, str):
                value = _text(value)
            record.append(value)
        yield record
    if has_records:  # `[]` has no way to name its fields.
        fields.require(origin, seen_keys)


def _text(value: Any) -> str:
    if isinstance(value, _Number):
        return value
    if isinstance(value, tuple):
        return "{" + ",".join([f"{_quoted(key)}:{_text(member)}" for key, member in value]) + "}"
    if isinstance(value, list):
        return "[" + ",".join(map(_text, value)) + "]"
    return _quoted(value)


def _objects(origin: str, content: IO[bytes], array: bool) -> Iterator[tuple[tuple[str, Any], ...]]:
    text = _JsonText(io.TextIOWrapper(content, "utf-8-sig"))
    form = "a JSON array" if array else "JSON with an object on each line (see `array`)"
    try:
        if not text.peek():
            raise RunError(f"{origin} is empty; a delivery without rows is written `[]`")
        while text.peek():
            for value in text.items():
                if not isinstance(value, tuple):
                    raise text.fault(f"expected an object, not {_text(value)[:40]}")
                yield value
    except json.JSONDecodeError as error:
        raise RunError(f"{origin} cannot be read as {form}: {text.describe(error)}") from None
    except UnicodeError:
        raise RunError(f"{origin} is not utf-8 text, as JSON must be") from None


class _JsonText:
    """A window on a file of JSON values. The `json` module reads a value only from text that is in memory."""

    def __init__(self, file: IO[str]) -> None:
        self._file, self._window, self._at = file, "", 0
        self._lines_dropped = 0

    def peek(self) -> str:
        """The next character that is no space. Empty at the end of the file."""
        while True:
            match = _VISIBLE.search(self._window, self._at)
            if match:
                self._at = match.start()
                return match[0]
            self._at = len(self._window)
            if not self._read_on():
                return ""

    def items(self) -> Iterator[Any]:
        """The next value, or if that is an array, each of its items."""
        if self._window[self._at] != "[":
            yield self._value()
            return
        self._at += 1
        if self.peek() != "]":
            yield self._value()
            while self.peek() == ",":
                self._at += 1
                self.peek()
                yield self._value()
        if self.peek() != "]":
            raise self.fault("Expecting ',' or ']'")
        self._at += 1

    def fault(self, message: str) -> json.JSONDecodeError:
        return json.JSONDecodeError(message, self._window, self._at)

    def describe(self, error: json.JSONDecodeError) -> str:
        """A record that is cut shows only in a later line, so its own first line is named too."""
        start = self._window.count("\n", 0, self._at) + 1
        place = f"line {self._lines_dropped + error.lineno}"
        if start != error.lineno:
            place += f", in the record from line {self._lines_dropped + start}"
        return f"{place}: {error.msg.removesuffix(' at')}"

    def _value(self) -> Any:
        while True:
            try:
                value, self._at = _DECODER.raw_decode(self._window, self._at)
                return value
            except json.JSONDecodeError as error:
                # No token spans a line end, so only a fault in the window's last line may be due to its edge.
                in_last_line = "\n" not in self._window[error.pos :]
                if not in_last_line or len(self._window) > LONGEST_RECORD or not self._read_on():
                    raise

    def _read_on(self) -> bool:
        more = self._file.read(max(_CHUNK, len(self._window) - self._at))
        if more:
            self._lines_dropped += self._window.count("\n", 0, self._at)
            self._window, self._at = self._window[self._at :] + more, 0
        return bool(more)
