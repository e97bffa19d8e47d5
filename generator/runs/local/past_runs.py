"""The runs of a local warehouse, from their notes and records."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cached_property
from pathlib import Path

from generator.bundle.resolve import resolve_jobs
from generator.compiler import compile_bundle
from generator.diagnostics.problems import Refusal
from generator.engines.folder import WarehouseFolder
from generator.runs.flow import CANCELED, FAILED, RUNNING, WAITING, Job, loads_of
from generator.runs.local.history import read_records
from generator.runs.local.notes import RunNote, RunNotes
from generator.runs.runs import Attempt, JobRun, Node, Span, job_tree
from generator.runs.selection import runnable_jobs
from generator.runtime.records import ERROR, Record


@dataclass(frozen=True)
class LocalRuns:
    warehouse: WarehouseFolder
    engine: str | None
    metadata: Path

    def latest(self, most: int, dt: str) -> list[JobRun]:
        return [run for run in map(job_run, RunNotes(self.warehouse).all()) if run.dt.startswith(dt)][-most:]

    def read(self, run_id: int) -> tuple[JobRun, Node]:
        note, compilation = note_of(self.warehouse, run_id), compile_bundle(self.metadata)
        jobs = runnable_jobs(resolve_jobs(compilation.files, note.target), compilation.plan)
        run = job_run(note)
        own = [each for each in self._records if (each.row_audit_id, each.dt) == (run.row_audit_id, run.dt)]
        attempts = _attempts(self.warehouse, note, loads_in(note, jobs), own)
        return _to_last_record(run, own), Node(run.job, (Attempt(run.state),), (), job_tree(run.job, jobs, attempts))

    def records(self, load: str | None = None, dt: str | None = None) -> list[Record]:
        return [
            record
            for record in self._records
            if record.load.lower() == (load or record.load).lower() and (record.dt or "").startswith(dt or "")
        ]

    @cached_property
    def _records(self) -> list[Record]:
        return read_records(self.warehouse, self.engine)


def job_run(note: RunNote) -> JobRun:
    return JobRun(note.run_id, note.job, note.status, note.parameters, tuple(Span(*each) for each in note.passes))


def ended_runs(warehouse: WarehouseFolder) -> list[JobRun]:
    """For whoever holds the warehouse, a run that is noted as running was killed."""
    return [
        replace(run, state=CANCELED) if run.state == RUNNING else run for run in map(job_run, RunNotes(warehouse).all())
    ]


def note_of(warehouse: WarehouseFolder, run_id: int) -> RunNote:
    if note := next((note for note in RunNotes(warehouse).all() if note.run_id == run_id), None):
        return note
    raise Refusal(f"{warehouse.root} has no run {run_id}; for a run in a workspace, add --target")


def loads_in(note: RunNote, jobs: Mapping[str, Job]) -> list[str]:
    if note.job not in jobs:
        raise Refusal(f"run {note.run_id} was of `{note.job}`, which the metadata no longer has")
    return [load for load in loads_of(note.job, jobs) if note.only is None or load in note.only]


def _attempts(
    warehouse: WarehouseFolder, note: RunNote, loads: Sequence[str], records: Sequence[Record]
) -> dict[str, tuple[Attempt, ...]]:
    found: dict[str, list[Attempt]] = {load: [] for load in loads}
    for record in records:
        state = FAILED if record.status == ERROR else record.status
        log = RunNotes(warehouse).log_file(note.run_id, record.load).absolute().as_uri()
        found.get(record.load, []).append(Attempt(state, _span(record), record.failed_stage, record.error, log))
    for load, attempts in found.items():
        state = note.loads.get(load) or (attempts[-1].state if attempts else WAITING)
        if attempts and state == CANCELED and attempts[-1].span and attempts[-1].span.start >= note.passes[-1][0]:
            attempts[-1] = replace(attempts[-1], state=state)
        elif not attempts or attempts[-1].state != state:  # It was blocked, or left no record.
            attempts.append(Attempt(state))
    return {load: tuple(attempts) for load, attempts in found.items()}


def _to_last_record(run: JobRun, records: Sequence[Record]) -> JobRun:
    """A pass that was killed, or is under way, has not noted its end."""
    limits = [*(span.start for span in run.passes[1:]), float("inf")]
    ends = [_span(record).end for record in records]
    passes = (
        Span(span.start, max([span.end, *(end for end in ends if end < limit)]))
        for span, limit in zip(run.passes, limits, strict=True)
    )
    return replace(run, passes=tuple(passes))


def _span(record: Record) -> Span:
    start = datetime.fromisoformat(record.started_at).timestamp()
    return Span(start, start + (record.seconds or 0))
