"""Collects the problems of one build, and knows the file and line of every value."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace

from generator.diagnostics.codes import Code
from generator.diagnostics.problems import BadMetadata, KeyPath, Place, Problem, suggest

#: Finding the nearest of thousands of names is slow, and nobody reads this far.
_MAX_SUGGESTIONS = 100


@dataclass(frozen=True)
class Report:
    #: For a value that no file holds, such as a missing one.
    home: Place
    places: dict[KeyPath, Place] = field(default_factory=dict)
    problems: list[Problem] = field(default_factory=list)
    #: Names whose definitions were refused. Calling them unknown as well would be noise.
    refused: set[str] = field(default_factory=set)
    #: The mappings from which a faulty value was removed. What they then seem to lack would be noise too.
    pruned: set[KeyPath] = field(default_factory=set)
    #: Files that could not be read. Any name might be defined in them.
    unread: set[str] = field(default_factory=set)
    #: While a target's settings are checked, its overrides are where a value is looked for first.
    target: str | None = None

    def place(self, *path: str | int) -> Place:
        """Where the value at `path` is, or else the nearest thing around it."""
        for length in range(len(path), 0, -1):
            for start in (("targets", self.target), ()) if self.target else ((),):
                if place := self.places.get((*start, *path[:length])):
                    return place
        return self.home

    def text_place(self, *path: str | int, line: int) -> Place:
        """Where a line of the text at `path` is, counting from 1."""
        block = self.places.get((*path, FIRST_LINE))
        return Place(block.path, block.line + line - 1) if block else self.place(*path)

    def for_target(self, target: str) -> "Report":
        return replace(self, target=target)

    def at(self, place: Place, code: Code, message: str, warning: bool = False) -> None:
        self.problems.append(Problem(place, code, message, warning))

    def complaints(self, code: Code) -> Callable[[Place, str], None]:
        """For a reader of one format, whose problems are all of a kind."""
        return lambda place, message: self.at(place, code, message)

    def error(self, code: Code, message: str, *path: str | int) -> None:
        if path not in self.pruned:
            self.at(self.place(*path), code, message)

    def warn(self, code: Code, message: str, *path: str | int) -> None:
        self.at(self.place(*path), code, message, warning=True)

    def unknown(self, code: Code, noun: str, name: str, known: Iterable[str], place: Place, advice: str = "") -> None:
        if not self.unread and name.lower() not in self.refused:
            nearest = suggest(name, known) if len(self.problems) < _MAX_SUGGESTIONS else ""
            self.at(place, code, f"unknown {noun} `{name}`{f' ({advice})' if advice else ''}{nearest}")

    def stop_on_errors(self) -> None:
        if errors := [problem for problem in self.problems if not problem.warning]:
            raise BadMetadata(errors)


#: Added to the path of a text whose lines are the file's lines, to find the first of them.
FIRST_LINE = -1
