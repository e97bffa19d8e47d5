"""The notifications that Databricks would have sent. Nothing is sent from here."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from generator.runs.flow import CANCELED, FAILED, NOT_RUN, Job, Task

START = "on_start"
_DURATION = "on_duration_warning_threshold_exceeded"


@dataclass(frozen=True)
class Notification:
    event: str
    about: str
    emails: tuple[str, ...]
    destinations: tuple[str, ...]
    payload: dict[str, Any]  # What a webhook destination receives.

    def __str__(self) -> str:
        return f"{self.event} of {self.about}: {', '.join(self.emails + self.destinations)}"


def ending_events(owner: Job | Task, state: str, seconds: float, will_retry: bool = False) -> Iterator[str]:
    """The events at the end of a job's run or of a task's attempt."""
    settings = owner.get("notification_settings", {})
    rules = owner.get("health", {}).get("rules", [])
    if any(rule["metric"] == "RUN_DURATION_SECONDS" and seconds > rule["value"] for rule in rules):
        yield _DURATION
    if state == CANCELED:
        if not settings.get("no_alert_for_canceled_runs"):
            yield "on_failure"
    elif state == FAILED:
        if not (will_retry and settings.get("alert_on_last_attempt")):
            yield "on_failure"
    elif state != NOT_RUN:
        yield "on_success"


def notification(event: str, job: Job, task: Task | None, values: Mapping[str, str]) -> Notification | None:
    """None if nobody listens for the event. `values` are the dynamic values of the job's run, or the task's."""
    owner = task or job
    emails = tuple(owner.get("email_notifications", {}).get(event, ()))
    destinations = tuple(hook["id"] for hook in owner.get("webhook_notifications", {}).get(event, ()))
    if not emails and not destinations:
        return None
    run = (
        {"run_id": values["task.run_id"], "parent_run_id": values["job.run_id"]}
        if task
        else {"run_id": values["job.run_id"]}
    )
    payload = {
        "event_type": f"jobs.{event}",
        "workspace_id": values["workspace.id"],
        **({"task": {"task_key": task["task_key"]}} if task else {}),
        "run": run,
        "job": {"job_id": values["job.id"], "name": values["job.name"]},
    }
    about = f"task {task['task_key']}" if task else f"job {values['job.name']}"
    return Notification(event, about, emails, destinations, payload)
