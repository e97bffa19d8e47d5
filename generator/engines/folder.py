"""The folder that local runs keep their tables and views in."""

import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from generator.diagnostics.problems import Refusal


class StoredName(NamedTuple):
    """A table or view, in lower case. The schema of another catalog is `<catalog>__<schema>`."""

    schema: str
    name: str


@dataclass(frozen=True)
class WarehouseFolder:
    root: Path

    @property
    def tables(self) -> Path:
        return self.root / "tables"

    def folder(self, table: StoredName) -> Path:
        return self.tables / table.schema / table.name

    def view_file(self, view: StoredName) -> Path:
        return self.tables / view.schema / f"{view.name}.view.sql"

    def has_table(self, table: StoredName) -> bool:
        return any((self.folder(table) / "_delta_log").glob("*.json"))

    def has(self, table: StoredName) -> bool:
        return self.has_table(table) or self.view_file(table).exists()

    def listing(self) -> list[StoredName]:
        found = {StoredName(path.parent.name, path.name.removesuffix(".view.sql")) for path in self.tables.glob("*/*")}
        return sorted(filter(self.has, found))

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


def replace_text(file: Path, text: str) -> None:
    """Writes a file so that a reader, or a kill, never meets half of it."""
    file.parent.mkdir(parents=True, exist_ok=True)
    draft = file.with_name(f".{file.name}.tmp")
    draft.write_text(text, encoding="utf-8")
    draft.replace(file)
