"""Checks of the job parameters that a command was given."""

from collections.abc import Collection, Iterable, Mapping

from generator.diagnostics.problems import Refusal, suggest
from generator.jobs.job import Job
from generator.runtime.errors import RunError
from generator.runtime.settings import JobParameters, read_values


def must_be_declared(given: Iterable[str], key: str, job: Job) -> None:
    """Databricks would take a misspelled name without a word."""
    for name in sorted(given):
        if name not in job.parameters:
            raise Refusal(f"the job `{key}` has no parameter `{name}`{suggest(name, job.parameters)}")


def must_leave(given: Iterable[str], fixed: Collection[str], command: str) -> None:
    for name in given:
        if name in fixed:
            raise Refusal(f"--param cannot set `{name}` in a {command}")


def checked(parameters: Mapping[str, str]) -> dict[str, str]:
    """With `dt` as the loads will see it. A value that every load would refuse is refused once, here."""
    try:
        return {**parameters, **read_values(JobParameters(None, parameters), ())}
    except RunError as error:
        raise Refusal(str(error)) from None
