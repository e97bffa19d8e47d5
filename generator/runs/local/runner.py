"""Runs a built bundle against a local warehouse. This is the way in for the commands, and for other programs."""

import time
from collections.abc import Callable, Collection, Iterator, Mapping
from concurrent.futures import Future, wait
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from pathlib import Path
from threading import Thread

from generator.bundle.resolve import read_bundle, resolve_jobs
from generator.compiler import Compilation
from generator.engines.engine import Engine, open_engine
from generator.engines.folder import WarehouseFolder
from generator.runs.flow import RUNNING, SUCCESS, Job, loads_of
from generator.runs.local.jobs import Execution, LoadResult, Values, parameters_of
from generator.runs.local.notebooks import Outcome, hosting, local_dbutils, run_notebook
from generator.runs.local.notes import RunNote, RunNotes
from generator.runs.local.notifications import Notification
from generator.runs.parameters import checked, defaults, must_be_declared
from generator.runs.selection import runnable_jobs
from generator.runtime import parameters as names
from generator.runtime.stores import is_path


@dataclass(frozen=True)
class Result:
    note: RunNote
    loads: Mapping[str, LoadResult]
    notifications: tuple[Notification, ...]

    @property
    def ok(self) -> bool:
        return self.note.status == SUCCESS


@dataclass(frozen=True)
class Runner:
    engine: Engine
    out: Path
    jobs: Mapping[str, Job]  # The generated ones, by key.
    target: str | None = None
    defaults: Mapping[str, str] = field(default_factory=dict)  # The metadata's `local.parameters`.

    @classmethod
    def of(cls, compilation: Compilation, out: Path, engine: Engine, target: str | None = None) -> "Runner":
        known = {"workspace.file_path": str(out.absolute()), "bundle.git.commit": ""}
        jobs = runnable_jobs(resolve_jobs(read_bundle(out), target, known), compilation.plan)
        return cls(engine, out.absolute(), jobs, target, compilation.warehouse.project.local.parameters)

    def run(
        self,
        job: str,
        parameters: Mapping[str, str] | None = None,
        *,
        only: Collection[str] | None = None,
        repair: RunNote | None = None,
        settled: Mapping[str, str] | None = None,
        report: Callable[[LoadResult], None] = lambda _: None,
    ) -> Result:
        """Runs a job to its end, or only some of its loads. Ctrl-C ends it as `canceled`.

        A `repair` keeps that run's id, time and parameters; those given here change them. Loads that are
        `settled` do not run, and keep the state that it gives them.
        """
        notes = RunNotes(self.engine.warehouse)
        given = {**(repair.given if repair else {}), **(parameters or {})}
        given.pop(names.RERUN, None)  # It holds for one repair only.
        run_id = repair.run_id if repair else notes.next_run_id()
        triggered = datetime.fromisoformat(repair.triggered_at) if repair else datetime.now(UTC)
        repairs = repair.repair_count + 1 if repair else 0

        def notebook(file: Path, widgets: Mapping[str, str], values: Values) -> Outcome:
            with self.engine.session(widgets.get(names.CATALOG, "")) as spark:
                dbutils = local_dbutils(file.stem, widgets, values)
                return run_notebook(file, spark, dbutils, notes.log_file(run_id, file.stem))

        settled = dict(settled or {})
        left = {*(loads_of(job, self.jobs) if only is None else only)} - settled.keys() if settled else only
        execution = Execution(self.jobs, self.out, run_id, notebook, report, left)
        values = execution.start(job, self._parameters(job, given | dict(parameters or {})), run_id, triggered, repairs)
        earlier, began = repair.passes if repair else [], time.time()
        note = RunNote(
            run_id,
            job,
            triggered.isoformat(),
            RUNNING,
            self.engine.name,
            given,
            checked(parameters_of(values)),
            self.target,
            None if only is None else sorted(only),
            repairs,
            loads=settled,
            passes=[*earlier, [began, began]],
        )
        notes.keep(note)
        with hosting(self.out):
            status = _until_done(lambda: execution.run_job(job, values), execution.cancel)
        loads = settled | {load: result.state for load, result in execution.results.items()}
        ended = time.time()
        note = replace(
            note, status=status, seconds=round(ended - began, 3), loads=loads, passes=[*earlier, [began, ended]]
        )
        notes.keep(note)
        return Result(note, execution.results, tuple(execution.notifications))

    def _parameters(self, job: str, given: Mapping[str, str]) -> dict[str, str]:
        must_be_declared(given, job, self.jobs[job])
        declared = defaults(self.jobs[job])
        # A path such as /Volumes/ops/records means nothing here.
        inside = {
            name: str(self.engine.warehouse.root.absolute() / name)
            for name in (names.RUN_RECORDS, names.RUN_RECORDS_FALLBACK)
            if is_path(declared.get(name, ""))
        }
        return {**inside, **self.defaults, **given}


@contextmanager
def open_runner(
    compilation: Compilation, out: Path, warehouse: Path, *, engine: str | None = None, target: str | None = None
) -> Iterator[Runner]:
    """Holds the warehouse for any number of runs of a built bundle, with the job settings of `target`."""
    store = WarehouseFolder(warehouse)
    with store.locked(), open_engine(store, engine) as opened:
        yield Runner.of(compilation, out, opened, target)


def _until_done(work: Callable[[], str], cancel: Callable[[], None]) -> str:
    """Waits on this thread, which is the one that hears Ctrl-C. A second Ctrl-C does not wait for the loads."""
    future: Future[str] = Future()

    def run() -> None:
        try:
            future.set_result(work())
        except BaseException as error:
            future.set_exception(error)

    def finish() -> str:
        while not future.done():  # A signal that the system hands to another thread wakes no endless wait.
            wait([future], timeout=0.1)
        return future.result()

    try:
        Thread(target=run, daemon=True).start()
        return finish()
    except KeyboardInterrupt:
        cancel()
        return finish()
