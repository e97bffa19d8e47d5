"""What a warehouse folder remembers of its runs: a note for each, and each load's log."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path

from generator.diagnostics.problems import Refusal
from generator.engines.folder import WarehouseFolder, replace_text
from generator.runtime.parameters import CATALOG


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
class RunNotes:
    folder: WarehouseFolder

    def all(self) -> list[RunNote]:
        """Every run, oldest first."""
        return [self._read(run_id) for run_id in self._run_ids()]

    def catalog(self) -> str:
        """The catalog that the folder stands for, which is that of its last run."""
        run_ids = self._run_ids()
        if not run_ids:
            return ""
        return self._read(run_ids[-1]).parameters.get(CATALOG, "")

    def next_run_id(self) -> int:
        return max(self._run_ids(), default=0) + 1

    def keep(self, note: RunNote) -> None:
        replace_text(self._file(note.run_id), json.dumps(asdict(note), indent=2) + "\n")

    def log_file(self, run_id: int, load: str) -> Path:
        return self.folder.root / "logs" / str(run_id) / f"{load}.log"

    def _file(self, run_id: int) -> Path:
        return self.folder.root / "runs" / f"{run_id}.json"

    def _run_ids(self) -> list[int]:
        return sorted(int(file.stem) for file in self.folder.root.glob("runs/*.json") if file.stem.isdecimal())

    def _read(self, run_id: int) -> RunNote:
        file = self._file(run_id)
        try:
            return RunNote(**json.loads(file.read_text(encoding="utf-8-sig")))
        except (ValueError, TypeError) as error:
            raise Refusal(f"{file}: not the note of a run ({error}); delete it") from None
