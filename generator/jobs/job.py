"""A job. Like a task, it keeps the API's fields as they were written, and reads those that `gen` acts on."""

from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property

from generator.jobs.fields import JobOrTask
from generator.jobs.task import Task

ROLE_TAG = "gen_role"


class JobRole(StrEnum):
    WORKFLOW = "workflow"
    BATCH = "batch"
    LAYER = "layer"


@dataclass(frozen=True)
class Job(JobOrTask):
    @property
    def name(self) -> str:
        return self.text("name")

    @property
    def role(self) -> JobRole | None:
        """None for a job that the compiler did not write."""
        tag = self.part("tags").text(ROLE_TAG)
        return JobRole(tag) if tag in list(JobRole) else None

    @cached_property
    def tasks(self) -> tuple[Task, ...]:
        return tuple(Task(task.fields) for task in self.parts("tasks"))

    @property
    def parameters(self) -> dict[str, str]:
        """Each parameter's default."""
        return {parameter.text("name"): parameter.text("default") for parameter in self.parts("parameters")}

    @property
    def max_concurrent_runs(self) -> int:
        return self.number("max_concurrent_runs", default=1)

    @property
    def queues(self) -> bool:
        return self.part("queue").flag("enabled")

    @property
    def starts(self) -> set[str]:
        """Its ways of starting without being asked, paused or not."""
        return {"schedule", "trigger", "triggers", "continuous"} & self.fields.keys()

    @property
    def starts_by_itself(self) -> bool:
        return any(self.part(start).text("pause_status") != "PAUSED" for start in self.starts)
