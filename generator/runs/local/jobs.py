"""Runs jobs as Lakeflow Jobs would: tasks side by side as their dependencies allow, with sub-jobs and retries."""

import itertools
import threading
import time
from collections import ChainMap
from collections.abc import Callable, Collection, Mapping, MutableMapping
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from graphlib import TopologicalSorter
from pathlib import Path
from queue import SimpleQueue

from generator.engines import interrupts
from generator.jobs.references import dynamic_values_in
from generator.runs import flow
from generator.runs.flow import (
    CANCELED,
    EXCLUDED,
    FAILED,
    NOT_RUN,
    RUNNING,
    SUCCESS,
    Job,
    Task,
    is_load,
    loads_of,
    sub_job,
)
from generator.runs.local.dynamic import substitute, time_values
from generator.runs.local.notebooks import Outcome, notebook_file
from generator.runs.local.notifications import START, Notification, ending_events, notification
from generator.runtime.errors import describe

RETRYING = "retrying"
MOST_NOTEBOOKS = 16  # At once, however many lanes the jobs have.

Values = MutableMapping[str, str]


@dataclass(frozen=True)
class LoadResult:
    """Where a load stands: `running`, `retrying`, or one of the final states of `flow`."""

    load: str
    state: str
    seconds: float = 0
    attempts: int = 0
    stage: str | None = None
    error: str | None = None
    warnings: tuple[str, ...] = ()


@dataclass
class Execution:
    """One run of a job, and of all the jobs that it starts."""

    jobs: Mapping[str, Job]
    out: Path
    run_id: int
    notebook: Callable[[Path, Mapping[str, str], Values], Outcome]
    report: Callable[[LoadResult], None]
    only: Collection[str] | None = None
    results: dict[str, LoadResult] = field(default_factory=dict)
    notifications: list[Notification] = field(default_factory=list)

    def __post_init__(self) -> None:
        self._ids = itertools.count(self.run_id * 1_000_000 + 1)
        self._canceled = threading.Event()
        self._slots = threading.Semaphore(MOST_NOTEBOOKS)
        self._working: set[int] = set()

    def cancel(self) -> None:
        """Starts nothing more, and interrupts the running notebooks, whose blocks then record an error."""
        self._canceled.set()
        for thread in list(self._working):
            self._interrupt(thread, KeyboardInterrupt)

    def start(self, key: str, given: Mapping[str, str], run_id: int, triggered: datetime, repairs: int = 0) -> Values:
        """The dynamic values of a new run of a job. A given parameter beats the job's default."""
        values = {
            "job.id": str(list(self.jobs).index(key) + 1),
            "job.name": self.jobs[key].get("name", key),
            "job.run_id": str(run_id),
            "job.repair_count": str(repairs),
            "job.trigger.type": "one_time" if run_id == self.run_id else "run_job_task",
            "workspace.id": "0",
            "workspace.url": "",
            **time_values("job.trigger.time", triggered),
            **time_values("job.start_time", triggered),
        }
        defaults = {each["name"]: substitute(each["default"], values) for each in self.jobs[key].get("parameters", [])}
        return values | {f"job.parameters.{name}": value for name, value in {**defaults, **given}.items()}

    def run_job(self, key: str, values: Values) -> str:
        job, began = self.jobs[key], time.monotonic()
        tasks = {task["task_key"]: task for task in job.get("tasks", [])}
        order = TopologicalSorter(
            {name: [edge["task_key"] for edge in task.get("depends_on", [])] for name, task in tasks.items()}
        )
        order.prepare()
        self._notify(START, job, None, values)
        states: dict[str, str] = {}
        ended: SimpleQueue[tuple[str, str]] = SimpleQueue()

        def work(name: str) -> None:
            try:
                ended.put((name, self._run_task(job, tasks[name], values)))
            except BaseException as error:
                self._tell(LoadResult(name, FAILED, error=describe(error)))
                ended.put((name, FAILED))

        while order.is_active():
            for name in order.get_ready():
                if state := CANCELED if self._canceled.is_set() else _held_back(tasks[name], states, values):
                    self._pass_over(tasks[name], state)
                    ended.put((name, state))
                elif not self._chosen(tasks[name]):
                    ended.put((name, SUCCESS))
                else:
                    threading.Thread(target=work, args=[name], daemon=True).start()
            name, states[name] = ended.get()
            values[f"tasks.{name}.result_state"] = SUCCESS if states[name] in (NOT_RUN, flow.SKIPPED) else states[name]
            order.done(name)
        state = flow.job_state(list(tasks.values()), states)
        for event in ending_events(job, state, time.monotonic() - began):
            self._notify(event, job, None, values)
        return state

    def _run_task(self, job: Job, task: Task, values: Values) -> str:
        name, retries, shown = task["task_key"], task.get("max_retries", 0), is_load(task, self.jobs)
        result = LoadResult(name, RUNNING)
        while True:
            began, attempt = time.monotonic(), result.attempts + 1
            own = {"task.name": name, "task.run_id": str(next(self._ids)), "task.execution_count": str(attempt)}
            self._notify(START, job, task, ChainMap(own, values))
            outcome = self._attempt(task, values, own, replace(result, state=RUNNING, attempts=attempt))
            seconds = round(time.monotonic() - began, 3)
            if outcome.state == FAILED and self._canceled.is_set():
                outcome = replace(outcome, state=CANCELED)
            timed_out = 0 < task.get("timeout_seconds", 0) <= seconds
            again = outcome.state == FAILED and (retries < 0 or attempt <= retries)
            again = again and (not timed_out or task.get("retry_on_timeout", False))
            for event in ending_events(task, outcome.state, seconds, again):
                self._notify(event, job, task, ChainMap(own, values))
            state = RETRYING if again else outcome.state
            result = LoadResult(name, state, seconds, attempt, outcome.stage, outcome.error, outcome.warnings)
            if shown:
                self._tell(result)
            if not again:
                return state
            self._canceled.wait(task.get("min_retry_interval_millis", 0) / 1000 - seconds)

    def _attempt(self, task: Task, values: Values, own: Values, running: LoadResult) -> Outcome:
        def filled(settings: Mapping[str, object]) -> dict[str, str]:
            return {key: substitute(value, ChainMap(own, values)) for key, value in settings.items()}

        if (child := sub_job(task)) in self.jobs:
            given = filled(task["run_job_task"].get("job_parameters", {})) | parameters_of(values)
            return Outcome(self.run_job(child, self.start(child, given, next(self._ids), datetime.now(UTC))))
        if "condition_task" in task:
            condition = filled(task["condition_task"])
            for unfilled in dynamic_values_in(condition):
                if unfilled.task:
                    return Outcome(FAILED, error=f"{unfilled} has no value in this run")
            values[f"outcome.{task['task_key']}"] = str(flow.holds(**condition)).lower()
            return Outcome(SUCCESS)
        if not (file := notebook_file(task, self.out)):
            return Outcome(NOT_RUN)
        with self._slots:
            if self._canceled.is_set():
                return Outcome(CANCELED)
            self._tell(running)
            given = filled(task["notebook_task"].get("base_parameters", {})) | parameters_of(values)
            return self._within(task.get("timeout_seconds", 0), lambda: self.notebook(file, given, values))

    def _within(self, seconds: float, notebook: Callable[[], Outcome]) -> Outcome:
        thread = threading.get_ident()
        timer = threading.Timer(seconds, self._interrupt, [thread, TimedOut])
        timer.daemon = True
        try:
            interrupts.forget(thread)  # Threads' ids are used again.
            self._working.add(thread)
            if seconds:
                timer.start()
            return notebook()
        except BaseException as error:  # Before or after the notebook: its session, or its log.
            return Outcome(FAILED, error=describe(error))
        finally:
            self._working.discard(thread)
            timer.cancel()
            interrupts.forget(thread)

    def _interrupt(self, thread: int, error: type[BaseException]) -> None:
        if thread in self._working:
            interrupts.interrupt(thread, error)

    def _loads(self, task: Task) -> list[str]:
        if (child := sub_job(task)) in self.jobs:
            return loads_of(child, self.jobs)
        return [task["task_key"]] if is_load(task, self.jobs) else []

    def _chosen(self, task: Task) -> bool:
        loads = self._loads(task)
        return self.only is None or not loads or any(load in self.only for load in loads)

    def _pass_over(self, task: Task, state: str) -> None:
        for load in self._loads(task):
            if self.only is None or load in self.only:
                self._tell(LoadResult(load, state))

    def _tell(self, result: LoadResult) -> None:
        self.results[result.load] = result
        self.report(result)

    def _notify(self, event: str, job: Job, task: Task | None, values: Values) -> None:
        if sent := notification(event, job, task, values):
            self.notifications.append(sent)


class TimedOut(BaseException):
    def __str__(self) -> str:
        return "the load ran past its timeout"


def parameters_of(values: Values) -> dict[str, str]:
    prefix = "job.parameters."
    return {name.removeprefix(prefix): value for name, value in list(values.items()) if name.startswith(prefix)}


def _held_back(task: Task, states: Mapping[str, str], values: Values) -> str | None:
    def state(edge: Mapping[str, str]) -> str:
        name = edge["task_key"]
        outcome = values.get(f"outcome.{name}")
        other_branch = outcome and edge.get("outcome", outcome) != outcome
        return EXCLUDED if other_branch else states[name]

    return flow.held_back(task.get("run_if", "ALL_SUCCESS"), list(map(state, task.get("depends_on", []))))
