"""One run of one job: what its tasks have done so far, and the dynamic values that they can refer to."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime

from generator.engines.dbutils import TaskValues
from generator.jobs.job import Job
from generator.jobs.references import DynamicValue, fill_dynamic_values
from generator.jobs.task import Task
from generator.runs.flow import DONE, EXCLUDED, SUCCESS, held_back


@dataclass(frozen=True)
class TaskAttempt:
    task: Task
    run_id: int
    #: From 1.
    number: int


@dataclass
class JobContext:
    job: Job
    job_id: int
    run_id: int
    triggered: datetime
    #: `one_time`, or `run_job_task` where another job started it.
    trigger: str
    repairs: int = 0
    parameters: dict[str, str] = field(default_factory=dict)
    #: Of the tasks that have ended.
    states: dict[str, str] = field(default_factory=dict)
    #: Of the conditions that have been decided: `true` or `false`.
    outcomes: dict[str, str] = field(default_factory=dict)
    task_values: TaskValues = field(default_factory=dict)

    def __post_init__(self) -> None:
        self._of_the_run = {
            "job.id": str(self.job_id),
            "job.name": self.job.name,
            "job.run_id": str(self.run_id),
            "job.repair_count": str(self.repairs),
            "job.trigger.type": self.trigger,
            "workspace.id": "0",
            "workspace.url": "",
            **_time_values("job.trigger.time", self.triggered),
            **_time_values("job.start_time", self.triggered),
        }
        defaults = {name: self.filled(default) for name, default in self.job.parameters.items()}
        # What the run was given beats the job's defaults.
        self.parameters = defaults | self.parameters

    def filled(self, text: str, attempt: TaskAttempt | None = None) -> str:
        return fill_dynamic_values(text, lambda reference: self._value(reference, attempt))

    def passed_to(self, attempt: TaskAttempt, own: Mapping[str, str]) -> dict[str, str]:
        """What a notebook or a sub-job gets. The job's parameters are pushed down, and beat the task's own."""
        return {name: self.filled(value, attempt) for name, value in own.items()} | self.parameters

    def holds_back(self, task: Task) -> str | None:
        """The state of a task that does not run, once all that it waits for has ended."""
        before = []
        for edge in task.edges:
            outcome = self.outcomes.get(edge.key)
            on_the_other_branch = outcome and edge.outcome and edge.outcome != outcome
            before.append(EXCLUDED if on_the_other_branch else self.states[edge.key])
        return held_back(task.run_if, before)

    def _value(self, reference: DynamicValue, attempt: TaskAttempt | None) -> object:
        if reference.parameter:
            return self.parameters.get(reference.parameter)
        match reference.parts:
            case ("tasks", task, "result_state") if task in self.states:
                return SUCCESS if self.states[task] in DONE else self.states[task]
            case ("tasks", task, "values", *key):
                return self._task_value(task, ".".join(key))
            case ("task", "name") if attempt:
                return attempt.task.key
            case ("task", "run_id") if attempt:
                return attempt.run_id
            case ("task", "execution_count") if attempt:
                return attempt.number
        return self._of_the_run.get(reference.name)

    def _task_value(self, task: str, key: str) -> str | None:
        """Text is filled in without its quotes, and anything else as JSON."""
        as_json = self.task_values.get((task, key))
        if as_json is None:
            return None
        value = json.loads(as_json)
        return value if isinstance(value, str) else as_json


def _time_values(name: str, moment: datetime) -> dict[str, str]:
    parts: dict[str, object] = {
        "iso_date": moment.date().isoformat(),
        "iso_datetime": moment.replace(tzinfo=None).isoformat(timespec="milliseconds"),
        "iso_weekday": moment.isoweekday(),
        "is_weekday": str(moment.isoweekday() < 6).lower(),
        "timestamp_ms": round(moment.timestamp() * 1000),
    }
    for part in ("year", "month", "day", "hour", "minute", "second"):
        parts[part] = getattr(moment, part)
    return {f"{name}.{part}": str(value) for part, value in parts.items()}
