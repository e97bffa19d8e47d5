"""SQL functions. Each that is not temporary is a file in the warehouse, so that any later session can call it."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from generator.engines.errors import LocalError, needs_databricks
from generator.engines.folder import StoredName, WarehouseFolder, replace_text
from generator.engines.names import SessionNames, must_suit_a_folder
from generator.runtime.sql import quoted
from generator.sql.editable import Mention, Statement

CREATE_FUNCTION = r"CREATE (OR REPLACE )?(TEMP(ORARY)? )?FUNCTION"
DROP_FUNCTION = r"DROP (TEMP(ORARY)? )?FUNCTION"
_TEMPORARY = r"\w+ (OR REPLACE )?TEMP(ORARY)?"


@dataclass(frozen=True)
class SqlFunction:
    parts: tuple[str, ...]  # One for a temporary function, and else two.
    definition: Statement  # A CREATE OR REPLACE, in which all is named in full.

    @property
    def removal(self) -> str:
        kind = "TEMPORARY FUNCTION" if len(self.parts) == 1 else "FUNCTION"
        return f"DROP {kind} IF EXISTS {quoted(*self.parts)}"

    @property
    def gives_a_table(self) -> bool:
        return self.definition.find("RETURNS", "TABLE") is not None

    @property
    def opening(self) -> int:
        """Where the list of parameters starts."""
        return self.definition.words.index("(")


class Functions:
    def __init__(self, warehouse: WarehouseFolder, names: SessionNames) -> None:
        self._folder = warehouse.root / "functions"
        self._names = names
        self._temporary: dict[str, SqlFunction] = {}
        self._on_trial: SqlFunction | None = None

    def create(self, statement: Statement, check: Callable[[SqlFunction], object]) -> None:
        """`check` raises if the engine finds fault with the function, which is then not kept."""
        name = _name_in(statement)
        if statement.find("LANGUAGE", "PYTHON") or not statement.find("RETURN", start=name.after):
            raise needs_databricks("functions that are not written in SQL")
        parts = self._parts(statement, name)
        if self.find(parts) and not statement.starts("CREATE OR REPLACE"):
            if statement.find("IF", "NOT", "EXISTS"):
                return
            raise LocalError(f"[ROUTINE_ALREADY_EXISTS] the function {'.'.join(parts)} already exists")
        kind = "TEMPORARY FUNCTION" if len(parts) == 1 else "FUNCTION"
        function = SqlFunction(
            parts, Statement(f"CREATE OR REPLACE {kind} {quoted(*parts)}{statement.part(name.after)}")
        )
        if any(called.parts == parts for called in self.called_by(function.definition)):
            raise LocalError(f"[CYCLIC_FUNCTION_REFERENCE] the function {'.'.join(parts)} would call itself")
        # The check finds the function by its name, which means the old one again if the check fails.
        self._on_trial = function
        try:
            check(function)
        finally:
            self._on_trial = None
        if len(parts) == 1:
            self._temporary[parts[0]] = function
        else:
            replace_text(self._file(parts), function.definition.text + "\n")

    def drop(self, statement: Statement) -> SqlFunction | None:
        parts = self._parts(statement, _name_in(statement))
        function = self.find(parts)
        if not function and not statement.find("IF", "EXISTS"):
            raise LocalError(f"[ROUTINE_NOT_FOUND] there is no function {'.'.join(parts)}")
        if len(parts) == 1:
            self._temporary.pop(parts[0], None)
        else:
            self._file(parts).unlink(missing_ok=True)
        return function

    def are_any(self) -> bool:
        return bool(self._temporary or self._on_trial) or self._folder.exists()

    def find(self, parts: tuple[str, ...]) -> SqlFunction | None:
        """The function that has this name in the engine."""
        if self._on_trial and self._on_trial.parts == parts:
            return self._on_trial
        if len(parts) == 1:
            return self._temporary.get(parts[0])
        if len(parts) == 2 and self._file(parts).is_file():
            return SqlFunction(parts, Statement(self._file(parts).read_bytes().decode()))
        return None

    def qualified(self, statement: Statement) -> Statement:
        """Gives each stored function that a statement calls its name in the engine."""
        edits = []
        for call in self._calls(statement):
            is_temporary = self.find(_lower(call)) and len(call.parts) == 1
            stored = self._names.in_full(call.parts)
            if not is_temporary and self.find(stored):
                edits.append((call.first, call.after, quoted(*stored)))
        return statement.edited(edits)

    def called_by(self, statement: Statement) -> list[SqlFunction]:
        """The functions that a qualified statement needs, each after those that it needs itself."""
        needed: dict[tuple[str, ...], SqlFunction] = {}
        for parts in dict.fromkeys(map(_lower, self._calls(statement))):
            if function := self.find(parts):
                for each in [*self.called_by(function.definition), function]:
                    needed.setdefault(each.parts, each)
        return list(needed.values())

    def _calls(self, statement: Statement) -> Iterator[Mention]:
        """The names before a parenthesis, but for the one that the statement defines or writes to."""
        if not self.are_any():
            return
        own = _name_in(statement) if statement.starts(CREATE_FUNCTION) else statement.target
        for opening in statement.places("("):
            first = opening - 1
            while statement.word(first - 1) == ".":
                first -= 2
            name = statement.name_at(first)
            if name and name.after == opening and name != own:
                yield name

    def _parts(self, statement: Statement, name: Mention) -> tuple[str, ...]:
        if statement.starts(_TEMPORARY):
            return _lower(name)[-1:]
        stored: StoredName = self._names.in_full(name.parts)
        for part in stored:
            must_suit_a_folder(part)
        return tuple(stored)

    def _file(self, parts: tuple[str, ...]) -> Path:
        return self._folder / f"{'.'.join(parts)}.sql"


def _name_in(statement: Statement) -> Mention:
    first = statement.words.index("FUNCTION") + 1
    while statement.word(first) in ("IF", "NOT", "EXISTS"):
        first += 1
    if name := statement.name_at(first):
        return name
    raise LocalError(f"expected a name in: {statement.text}")


def _lower(name: Mention) -> tuple[str, ...]:
    return tuple(part.lower() for part in name.parts)
