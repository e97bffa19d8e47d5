"""The notifications that Databricks would have sent. Nothing is sent from here."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from generator.jobs.fields import DURATION_METRIC, FAILURE, SUCCEEDED, TOO_LONG, JobOrTask
from generator.runs.flow import CANCELED, FAILED, NOT_RUN
from generator.runs.local.context import JobContext, TaskAttempt


@dataclass(frozen=True)
class Notification:
    event: str
    about: str
    emails: tuple[str, ...]
    destinations: tuple[str, ...]
    payload: dict[str, Any]  # What a webhook destination receives.

    def __str__(self) -> str:
        return f"{self.event} of {self.about}: {', '.join(self.emails + self.destinations)}"


def ending_events(owner: JobOrTask, state: str, seconds: float, will_retry: bool = False) -> Iterator[str]:
    """The events at the end of a job's run or of a task's attempt."""
    if any(rule.metric == DURATION_METRIC and seconds > rule.limit for rule in owner.health_rules):
        yield TOO_LONG
    if state == CANCELED:
        if not owner.mutes_canceled_runs:
            yield FAILURE
    elif state == FAILED:
        if not (will_retry and owner.mutes_retries):
            yield FAILURE
    elif state != NOT_RUN:
        yield SUCCEEDED


def notification(event: str, run: JobContext, attempt: TaskAttempt | None) -> Notification | None:
    """Of a job's run, or of an attempt of one of its tasks. None if nobody listens for the event."""
    owner = attempt.task if attempt else run.job
    emails, destinations = owner.listeners(event)
    if not emails and not destinations:
        return None
    payload: dict[str, Any] = {"event_type": f"jobs.{event}", "workspace_id": "0"}
    if attempt:
        about = f"task {attempt.task.key}"
        payload["task"] = {"task_key": attempt.task.key}
        payload["run"] = {"run_id": str(attempt.run_id), "parent_run_id": str(run.run_id)}
    else:
        about = f"job {run.job.name}"
        payload["run"] = {"run_id": str(run.run_id)}
    payload["job"] = {"job_id": str(run.job_id), "name": run.job.name}
    return Notification(event, about, emails, destinations, payload)
