"""A job's tasks, and Lakeflow Jobs' rules for whether one runs and for what they add up to."""

import operator
from collections.abc import Mapping, Sequence
from typing import Any

from generator.jobs.references import whole_bundle_reference
from generator.jobs.task import CLOSING_TASK

Task = Mapping[str, Any]
Job = Mapping[str, Any]

WAITING, QUEUED, RUNNING = "waiting", "queued", "running"
ACTIVE = (WAITING, QUEUED, RUNNING)
SUCCESS, FAILED, CANCELED = "success", "failed", "canceled"
UPSTREAM_FAILED, EXCLUDED = "upstream_failed", "excluded"
SKIPPED = "skipped"  # The notebook ran, and found that it had nothing to do.
NOT_RUN = "not_run"  # A task that only Databricks can run. What follows it goes on, as after a success.

_COMPARISONS = {
    "GREATER_THAN": operator.gt,
    "GREATER_THAN_OR_EQUAL": operator.ge,
    "LESS_THAN": operator.lt,
    "LESS_THAN_OR_EQUAL": operator.le,
}


def sub_job(task: Task) -> str:
    """The key of the bundle's job that a task starts; empty if it starts none."""
    reference = whole_bundle_reference(str(task.get("run_job_task", {}).get("job_id")))
    return (reference and reference.job) or ""


def is_load(task: Task, jobs: Mapping[str, Job]) -> bool:
    """Whether the metadata asked for the task, rather than the compiler adding it to hold the jobs together."""
    return sub_job(task) not in jobs and task["task_key"] != CLOSING_TASK


def loads_of(key: str, jobs: Mapping[str, Job]) -> list[str]:
    tasks = jobs[key].get("tasks", [])
    nested = [load for task in tasks if (child := sub_job(task)) in jobs for load in loads_of(child, jobs)]
    return [task["task_key"] for task in tasks if is_load(task, jobs)] + nested


def held_back(run_if: str, before: Sequence[str]) -> str | None:
    """The state of a task that does not run after these states of its dependencies; None if it runs.

    >>> held_back("ALL_SUCCESS", [SUCCESS, EXCLUDED]), held_back("ALL_DONE", [EXCLUDED])
    (None, 'excluded')
    """
    if not before:
        return None
    if all(state == EXCLUDED for state in before):
        return EXCLUDED
    failed = [state in (FAILED, UPSTREAM_FAILED) for state in before]
    if run_if in ("AT_LEAST_ONE_FAILED", "ALL_FAILED"):
        return None if (any if run_if == "AT_LEAST_ONE_FAILED" else all)(failed) else EXCLUDED
    if run_if == "AT_LEAST_ONE_SUCCESS":
        return None if {SUCCESS, SKIPPED, NOT_RUN} & set(before) else UPSTREAM_FAILED
    return UPSTREAM_FAILED if any(failed) and run_if != "ALL_DONE" else None


def job_state(tasks: Sequence[Task], states: Mapping[str, str]) -> str:
    """Only the tasks that nothing depends on decide."""
    if CANCELED in states.values():
        return CANCELED
    leaves = set(states) - {edge["task_key"] for task in tasks for edge in task.get("depends_on", [])}
    return FAILED if any(states[leaf] in (FAILED, UPSTREAM_FAILED) for leaf in leaves) else SUCCESS


def holds(op: str, left: str, right: str) -> bool:
    """A condition task's outcome. Equality compares text, and the others compare numbers."""
    if op in _COMPARISONS:
        return bool(_COMPARISONS[op](float(left), float(right)))
    return (left == right) == (op == "EQUAL_TO")
