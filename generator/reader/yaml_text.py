"""YAML into plain data. Every scalar stays text until the model says what it is, so `no` and `08` survive."""

import re
from collections.abc import Callable, Iterator
from typing import Any

import yaml

from generator.diagnostics.problems import KeyPath, Place
from generator.diagnostics.report import FIRST_LINE
from generator.model.limits import MAX_ALIASED_VALUES, MAX_YAML_DEPTH
from generator.reader.document import Document, Unreadable

_NULLS = frozenset(("", "~", "null", "Null", "NULL"))
_HARMLESS_TAGS = {None, "!", *(f"tag:yaml.org,2002:{name}" for name in ("str", "int", "float", "bool", "map", "seq"))}
_SQL_KEYS = (("sql",), ("query",), ("condition",))
_HINTS = {
    "found character that cannot": "indent with spaces, not tabs, and quote text that starts with @, % or a backtick",
    "found a tab character": "indent with spaces, not tabs",
    "mapping values are not allowed": "check the indentation, and quote text that holds `: `",
    "did not find expected alphabetic": "quote text that starts with `*` or `&`",
    "did not find expected": "check the indentation, brackets and quotes",
}


def parse_yaml(text: str, path: str, complain: Callable[[Place, str], None]) -> Iterator[Document]:
    """The file's documents. A repeated key goes to `complain`; anything worse raises `Unreadable`."""
    # Pasted from a web page, these look like layout, and YAML would silently make them part of a key or a value.
    if pasted := "\xa0" in text and re.search(r"^ *(- )?([\w-]+: *|-)?\xa0", text, re.MULTILINE):
        raise Unreadable("this line has a no-break space; type a plain one", text.count("\n", 0, pasted.start()) + 1)
    try:
        events = yaml.parse(text, Loader=yaml.CSafeLoader)
        builder = _Builder(events, text, path, complain)
        for event in events:
            if isinstance(event, yaml.DocumentStartEvent):
                builder.places = {}
                data = builder.value(first := next(events), ())
                if not isinstance(data, dict | None):
                    raise Unreadable(
                        "expected keys with values, such as `loads:`, at the top of the file", _line(first)
                    )
                yield Document(data or {}, builder.places)
    except yaml.MarkedYAMLError as error:
        problem = error.problem or ""
        hint = next((f"; {hint}" for start, hint in _HINTS.items() if problem.startswith(start)), "")
        begun = f" {error.context} from line {error.context_mark.line + 1}" if error.context_mark else ""
        line = min(error.problem_mark.line if error.problem_mark else 0, text.rstrip().count("\n")) + 1
        raise Unreadable(f"the YAML does not parse: {problem}{begun}{hint}", line) from None
    except yaml.reader.ReaderError as error:
        line = text.encode().count(b"\n", 0, error.position) + 1
        raise Unreadable(f"YAML cannot hold the control character U+{error.character:04X}", line) from None


def _line(event: Any) -> int:
    line: int = event.start_mark.line + 1
    return line


class _Builder:
    """Works from the parser's events, since its own composer crashes the process on deep nesting."""

    def __init__(self, events: Iterator[Any], text: str, path: str, complain: Callable[[Place, str], None]) -> None:
        self.events = events
        self.lines = text.split("\n")
        self.path = path
        self.complain = complain
        self.places: dict[KeyPath, Place] = {}
        self.anchors: dict[str, tuple[Any, KeyPath, dict[KeyPath, Place]]] = {}
        self.aliased = 0

    def value(self, event: Any, path: KeyPath) -> Any:
        if isinstance(event, yaml.AliasEvent):
            if event.anchor not in self.anchors:
                message = (
                    f"`*{event.anchor}` refers to no finished anchor of this file; quote text that starts with `*`"
                )
                raise Unreadable(message, _line(event))
            return self.copy(*self.anchors[event.anchor], path, _line(event))
        if event.tag not in _HARMLESS_TAGS:
            raise Unreadable(f"the tag `{event.tag}` means nothing here; quote text that starts with `!`", _line(event))
        _check_depth(path, _line(event))
        value: Any
        if isinstance(event, yaml.ScalarEvent):
            value = None if not event.style and not event.tag and event.value in _NULLS else event.value
            if event.style == "|":
                self.places[*path, FIRST_LINE] = Place(self.path, _line(event) + 1)
            elif "--" in event.value and path[-1:] in _SQL_KEYS:
                self.check_folding(event)
        elif isinstance(event, yaml.SequenceStartEvent):
            value = []
            while not isinstance(item := next(self.events), yaml.SequenceEndEvent):
                self.places[*path, len(value)] = Place(self.path, _line(item))
                value.append(self.value(item, (*path, len(value))))
        else:
            value = self.mapping(path)
        if event.anchor:
            self.anchors[event.anchor] = (value, path, self.places)
        return value

    def check_folding(self, event: Any) -> None:
        """Outside a `|` block YAML joins lines, and a comment would swallow the SQL on the next one."""
        for number in range(event.start_mark.line, min(event.end_mark.line, len(self.lines))):
            if (comment := re.search(r"--.*\S|--", self.lines[number])) and re.search(
                re.escape(comment[0]) + r" +\S", event.value
            ):
                message = "YAML joins the next line to this comment; start the SQL with `|` to keep its lines"
                self.complain(Place(self.path, number + 1), message)

    def mapping(self, path: KeyPath) -> dict[str, Any]:
        own: dict[str, Any] = {}
        while not isinstance(event := next(self.events), yaml.MappingEndEvent):
            if not isinstance(event, yaml.ScalarEvent):
                raise Unreadable("a key must be plain text; put a value that starts with `{{` in quotes", _line(event))
            key, place = event.value, Place(self.path, _line(event))
            if key in own:
                self.complain(place, f"`{key}` is repeated; it is also at {self.places[*path, key]}")
                self.value(next(self.events), (*path, key, "repeated"))
            else:
                self.places[*path, key] = place
                own[key] = self.value(next(self.events), (*path, key))
        if "<<" in own:
            self.merge(own, path)
        return own

    def merge(self, own: dict[str, Any], path: KeyPath) -> None:
        given, line = own.pop("<<"), self.places[*path, "<<"].line
        for index, source in enumerate(given if isinstance(given, list) else [given]):
            if not isinstance(source, dict):
                raise Unreadable("`<<` needs a mapping, or a list of them", line)
            origin: KeyPath = (*path, "<<", index) if isinstance(given, list) else (*path, "<<")
            for key in [key for key in source if key not in own]:
                self.places[*path, key] = self.places[*origin, key]
                own[key] = self.copy(source[key], (*origin, key), self.places, (*path, key), line)

    def copy(self, value: Any, origin: KeyPath, places: dict[KeyPath, Place], path: KeyPath, line: int) -> Any:
        self.aliased += 1 + (len(value) // 100 if isinstance(value, str) else 0)
        if self.aliased > MAX_ALIASED_VALUES:
            raise Unreadable(f"aliases expand this file by more than {MAX_ALIASED_VALUES:,} values", line)
        _check_depth(path, line)
        if not isinstance(value, dict | list):
            return value
        copied = {}
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            self.places[*path, key] = places[*origin, key]
            copied[key] = self.copy(item, (*origin, key), places, (*path, key), line)
        return copied if isinstance(value, dict) else list(copied.values())


def _check_depth(path: KeyPath, line: int) -> None:
    if len(path) > MAX_YAML_DEPTH:
        raise Unreadable(f"the YAML is nested more than {MAX_YAML_DEPTH} deep", line)
