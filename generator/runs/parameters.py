"""Checks of the job parameters that a command was given."""

from collections.abc import Collection, Iterable, Mapping

from generator.diagnostics.problems import Refusal, suggest
from generator.runs.flow import Job
from generator.runtime.errors import RunError
from generator.runtime.settings import JobParameters, read_values


def defaults(job: Job) -> dict[str, str]:
    return {each["name"]: each.get("default", "") for each in job.get("parameters", [])}


def must_be_declared(given: Iterable[str], key: str, job: Job) -> None:
    """Databricks would take a misspelled name without a word."""
    declared = defaults(job)
    if unknown := sorted(set(given) - set(declared)):
        raise Refusal(f"the job `{key}` has no parameter `{unknown[0]}`{suggest(unknown[0], declared)}")


def must_leave(given: Iterable[str], fixed: Collection[str], command: str) -> None:
    if name := next((name for name in given if name in fixed), None):
        raise Refusal(f"--param cannot set `{name}` in a {command}")


def checked(parameters: Mapping[str, str]) -> dict[str, str]:
    """With `dt` as the loads will see it. A value that every load would refuse is refused once, here."""
    try:
        return {**parameters, **read_values(JobParameters(None, parameters), ())}
    except RunError as error:
        raise Refusal(str(error)) from None
