"""Reading and starting the runs of a deployed job."""

import time
from collections.abc import Iterable, Mapping
from contextlib import suppress
from datetime import UTC, datetime
from itertools import islice

from databricks.sdk.errors import BadRequest, NotFound, PermissionDenied
from databricks.sdk.service.jobs import BaseRun, QueueSettings, RepairHistoryItem, Run, RunTask, TriggerType

from generator.diagnostics.problems import Refusal
from generator.runs.flow import (
    CANCELED,
    EXCLUDED,
    FAILED,
    QUEUED,
    RUNNING,
    SKIPPED,
    SUCCESS,
    UPSTREAM_FAILED,
    WAITING,
)
from generator.runs.runs import JobRun, Span
from generator.runs.workspace.deployment import Deployment
from generator.runtime import parameters as names
from generator.runtime.errors import RunError
from generator.runtime.settings import delivery

POLL_SECONDS = 5
#: How many of each job's runs are searched for the latest. Sixty days of an hourly job would take 58 requests.
RECENT = 100
_UNDER_WAY = {"BLOCKED": WAITING, "QUEUED": QUEUED}
_ENDED = {"TERMINATED": FAILED, "INTERNAL_ERROR": FAILED, "SKIPPED": CANCELED}
_RESULTS = {
    "SUCCESS": SUCCESS,
    "SUCCESS_WITH_FAILURES": SUCCESS,
    "CANCELED": CANCELED,
    "UPSTREAM_CANCELED": CANCELED,
    "UPSTREAM_FAILED": UPSTREAM_FAILED,
    "EXCLUDED": EXCLUDED,
    "DISABLED": EXCLUDED,
    "MAXIMUM_CONCURRENT_RUNS_REACHED": SKIPPED,
}


def state_of(run: Run | BaseRun | RunTask) -> str:
    state = run.state.as_dict() if run.state else {}
    phase = state.get("life_cycle_state", "")
    if phase in _ENDED:
        return _RESULTS.get(state.get("result_state", ""), _ENDED[phase])
    return _UNDER_WAY.get(phase, RUNNING)


def span_of(run: Run | BaseRun | RunTask | RepairHistoryItem) -> Span:
    """Up to now, for what has not ended."""
    start = (run.start_time or run.end_time or 1000 * time.time()) / 1000
    return Span(start, max(start, run.end_time / 1000 if run.end_time else time.time()))


def get_run(deployment: Deployment, run_id: int) -> Run:
    try:
        return deployment.client.jobs.get_run(run_id, include_history=True)
    except (NotFound, BadRequest):
        raise Refusal(f"there is no run {run_id} on {deployment.client.config.host}") from None


def top_run(deployment: Deployment, run_id: int) -> Run:
    """From the run of any task or sub-job, the outermost run that is one of this deployment's."""
    run = _job_run(deployment, get_run(deployment, run_id))
    if not deployment.key_of(run.job_id):
        raise Refusal(f"run {run_id} belongs to job {run.job_id}, which is not in this copy of {deployment.target}")
    with suppress(PermissionDenied, Refusal):  # Somebody else's job started it.
        while run.trigger_info and run.trigger_info.run_id:
            parent = _job_run(deployment, get_run(deployment, run.trigger_info.run_id))
            if not deployment.key_of(parent.job_id):
                break
            run = parent
    return run


def history(
    deployment: Deployment, keys: Iterable[str], most: int | None = None, since: int | None = None
) -> list[JobRun]:
    """Of each job's `most` last runs, those that no workflow started, oldest first. Their repairs are not listed."""
    runs: list[JobRun] = []
    for key in keys:
        listed = deployment.client.jobs.list_runs(job_id=deployment.ids[key], limit=25, start_time_from=since)
        nested = _is_nested(deployment, key)
        runs += (
            summary(deployment, run)
            for run in islice(listed, most)
            if not (nested and run.trigger == TriggerType.RUN_JOB_TASK)
        )
    return sorted(runs, key=lambda run: (run.started, run.run_id))


def given_to(run: Run | BaseRun) -> dict[str, str]:
    """The parameters that were not left to their defaults, or whose dynamic default the run shows worked out."""
    return {
        each.name or "": each.value
        for each in run.job_parameters or ()
        if each.value is not None and each.value != each.default and "{{" not in each.value
    }


def summary(deployment: Deployment, run: Run | BaseRun, passed_down: str | None = None) -> JobRun:
    """Where the run shows no `dt`, it is the one that a sub-job got, or else that of the run's start."""
    passes = tuple(map(span_of, run.repair_history or ())) or (span_of(run),)
    triggered = datetime.fromtimestamp(passes[0].start, UTC)
    if run.trigger == TriggerType.PERIODIC:  # A schedule fires on the minute.
        triggered = triggered.replace(second=0)
    given = {names.DT: passed_down or triggered.isoformat(), names.ROW_AUDIT_ID: str(run.run_id)} | given_to(run)
    values = {each.name or "": each.default or "" for each in run.job_parameters or ()} | given
    with suppress(RunError):
        given[names.DT] = delivery(given[names.DT], values.get(names.GRAIN, "day"), values.get(names.TIME_ZONE, "UTC"))
    key, queued = deployment.key_of(run.job_id) or "", (run.queue_duration or 0) / 1000
    return JobRun(run.run_id or 0, key, state_of(run), given, passes, queued, run.run_page_url)


def start(deployment: Deployment, key: str, parameters: Mapping[str, str], token: str) -> JobRun:
    """However often the request is sent, one token starts one run. It queues where the job would skip it."""
    started = deployment.client.jobs.run_now(
        deployment.ids[key], job_parameters=dict(parameters), idempotency_token=token, queue=QueueSettings(True)
    )
    return summary(deployment, get_run(deployment, started.run_id))


def _job_run(deployment: Deployment, run: Run) -> Run:
    return get_run(deployment, run.job_run_id) if run.job_run_id and run.job_run_id != run.run_id else run


def _is_nested(deployment: Deployment, key: str) -> bool:
    """Any other job that a job starts was started by somebody else's, and its run is an outermost one of ours."""
    return any(task["task_key"] == key for job in deployment.jobs.values() for task in job.get("tasks", []))
