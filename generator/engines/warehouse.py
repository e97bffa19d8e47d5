"""The folder that local runs keep their tables, logs and notes in."""

import fcntl
import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import NamedTuple

from generator.diagnostics.problems import Refusal


class Table(NamedTuple):
    """A table or view, in lower case. The schema of another catalog is `<catalog>__<schema>`."""

    schema: str
    name: str


@dataclass(frozen=True)
class RunNote:
    """What is remembered of a local run: enough to list it, find its records and repair it."""

    run_id: int
    job: str
    triggered_at: str
    status: str  # running (or killed), success, failed, canceled
    engine: str
    given: dict[str, str]  # The parameters that were asked for.
    parameters: dict[str, str]  # All of the job's, as its tasks got them.
    target: str | None = None
    only: list[str] | None = None
    repair_count: int = 0
    seconds: float = 0
    loads: dict[str, str] = field(default_factory=dict)  # Each load's state.
    passes: list[list[float]] = field(default_factory=list)  # Start and end, in epoch seconds, of it and each repair.


@dataclass(frozen=True)
class Warehouse:
    root: Path

    @property
    def tables(self) -> Path:
        return self.root / "tables"

    def folder(self, table: Table) -> Path:
        return self.tables / table.schema / table.name

    def view_file(self, view: Table) -> Path:
        return self.tables / view.schema / f"{view.name}.view.sql"

    def has_table(self, table: Table) -> bool:
        return any((self.folder(table) / "_delta_log").glob("*.json"))

    def has(self, table: Table) -> bool:
        return self.has_table(table) or self.view_file(table).exists()

    def listing(self) -> list[Table]:
        found = {Table(path.parent.name, path.name.removesuffix(".view.sql")) for path in self.tables.glob("*/*")}
        return sorted(filter(self.has, found))

    def log_file(self, run_id: int, load: str) -> Path:
        return self.root / "logs" / str(run_id) / f"{load}.log"

    def notes(self) -> list[RunNote]:
        """Every run, oldest first."""
        return [self._note(run_id) for run_id in self._run_ids()]

    def last_note(self) -> RunNote | None:
        return next(map(self._note, reversed(self._run_ids())), None)

    def next_run_id(self) -> int:
        return max(self._run_ids(), default=0) + 1

    def keep(self, note: RunNote) -> None:
        replace_text(self.root / "runs" / f"{note.run_id}.json", json.dumps(asdict(note), indent=2) + "\n")

    def must_exist(self) -> None:
        if not self.tables.is_dir():
            raise Refusal(f"{self.root}: there is no warehouse here; `gen run` makes one")

    def create(self) -> None:
        if not self.tables.is_dir():
            if self.root.is_dir() and any(not path.name.startswith(".") for path in self.root.iterdir()):
                raise Refusal(
                    f"{self.root}: holds other files, so it cannot be a warehouse; name a new or empty folder"
                )
            self.tables.mkdir(parents=True, exist_ok=True)
            if not (ignore := self.root / ".gitignore").exists():
                ignore.write_text("*\n")

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Keeps other runs out. The system releases the lock if this process dies."""
        self.create()
        with (self.root / ".lock").open("a+") as lock:
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                lock.seek(0)
                holder = f"another run (process {lock.read()})"
                raise Refusal(f"{self.root}: in use by {holder}; wait for it, or name another --warehouse") from None
            lock.truncate(0)
            lock.write(str(os.getpid()))
            lock.flush()
            yield

    def _run_ids(self) -> list[int]:
        return sorted(int(file.stem) for file in self.root.glob("runs/*.json") if file.stem.isdecimal())

    def _note(self, run_id: int) -> RunNote:
        file = self.root / "runs" / f"{run_id}.json"
        try:
            return RunNote(**json.loads(file.read_text(encoding="utf-8-sig")))
        except (ValueError, TypeError) as error:
            raise Refusal(f"{file}: not the note of a run ({error}); delete it") from None


def replace_text(file: Path, text: str) -> None:
    """Writes a file so that a reader, or a kill, never meets half of it."""
    file.parent.mkdir(parents=True, exist_ok=True)
    draft = file.with_name(f".{file.name}.tmp")
    draft.write_text(text, encoding="utf-8")
    draft.replace(file)
