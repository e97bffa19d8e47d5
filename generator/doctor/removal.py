"""Removes what a trial has made. Everything is found by its name, so also what a lost reply has left unknown."""

import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial

from databricks.sdk import WorkspaceClient
from databricks.sdk.errors import NotFound
from databricks.sdk.errors.base import DatabricksError
from requests import RequestException

from generator.diagnostics.problems import Refusal
from generator.doctor.trial import Trial
from generator.doctor.visit import Observations
from generator.runs.workspace.client import reason
from generator.runs.workspace.runs import POLL_SECONDS

#: How often a job's runs are listed until a canceled one must have stopped.
_POLLS_FOR_A_CANCEL = 36


def remove(client: WorkspaceClient, trial: Trial, seen: Observations) -> list[str]:
    """Returns what may be left, each with the cause."""
    # The jobs go first, since a notebook that still runs would create its schema again.
    steps: dict[str, Callable[[], object]] = {}
    for name in trial.job_names:
        steps[f"the job {name}"] = partial(_remove_jobs, client, name, seen.jobs.get(name))
    if seen.may_have_run:
        gone = {name for report in seen.probes.values() for name in report.gone}
        for schema in trial.schemas:
            if schema not in gone:
                steps[f"the schema {schema}"] = partial(client.schemas.delete, schema, force=True)
        for folder in trial.record_folders:
            if folder not in gone:
                steps[f"the folder {folder}"] = partial(_remove_records, client, folder)
    steps[f"the folder {trial.folder}"] = partial(client.workspace.delete, trial.folder, recursive=True)

    left, given_up = [], None
    for thing, step in steps.items():
        cause = given_up
        try:
            with suppress(NotFound):
                if not given_up:
                    step()
        except (DatabricksError, Refusal) as error:
            cause = reason(error)
        except (RequestException, TimeoutError):  # Each further request would be tried for minutes too.
            cause = given_up = "the workspace cannot be reached"
        except KeyboardInterrupt:
            cause = given_up = "interrupted"
        if cause:
            left.append(f"{thing} ({cause})")
    return left


def _remove_jobs(client: WorkspaceClient, name: str, known_id: int | None) -> None:
    """A request to create a job that was sent twice has made two."""
    listed = [job.job_id for job in client.jobs.list(name=name) if job.settings and job.settings.name == name]
    for job_id in sorted(filter(None, {known_id, *listed})):
        client.jobs.cancel_all_runs(job_id=job_id)
        for _ in range(_POLLS_FOR_A_CANCEL):
            if not list(client.jobs.list_runs(job_id=job_id, active_only=True)):
                break
            time.sleep(POLL_SECONDS)
        else:
            raise Refusal("its run has not stopped, and may yet create its schema")
        client.jobs.delete(job_id)


def _remove_records(client: WorkspaceClient, folder: str) -> None:
    if folder.startswith("/Workspace/"):
        client.workspace.delete(folder, recursive=True)
    elif folder.startswith("/Volumes/"):
        for entry in list(client.files.list_directory_contents(folder)):
            client.files.delete(entry.path or "")
        client.files.delete_directory(folder)
    else:
        raise Refusal("only the compute can reach it")
