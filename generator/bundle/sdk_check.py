"""Passes every job of every target through databricks-sdk's own types."""

from collections.abc import Iterator, Mapping
from typing import Any

from databricks.sdk.service.jobs import JobSettings

from generator.analyze.warehouse import Warehouse
from generator.bundle.resolve import resolve_jobs
from generator.diagnostics.codes import Code
from generator.diagnostics.problems import KeyPath, Problem
from generator.diagnostics.report import Report
from generator.model.api import conform
from generator.model.settings import Invalid

#: Fields of a bundle's job that the CLI handles itself.
_NOT_THE_APIS = ("permissions", "lifecycle")


def sdk_problems(warehouse: Warehouse, files: Mapping[str, bytes], report: Report) -> list[Problem]:
    places = {extra.key: extra.place for extra in warehouse.extras.resources}
    problems = []
    for target in warehouse.project.targets:
        for key, job in resolve_jobs(files, target).items():
            owner = max(
                (name for name in (*warehouse.batches, *warehouse.project.workflows) if key.startswith(name)),
                key=len,
                default="",
            )
            place = places.get(key) or report.place(
                "workflows" if owner in warehouse.project.workflows else "batches", owner
            )
            problems += [
                Problem(place, Code.INVALID_API_FIELD, f"the job `{key}` in the target `{target}`: {fault}")
                for fault in job_faults(job)
            ]
    return problems


def job_faults(job: Mapping[str, Any]) -> list[str]:
    """The SDK drops what it does not know, without a word; so what comes back is compared with what went in."""
    faults: list[Invalid] = []
    given = _settled(
        conform({key: value for key, value in job.items() if key not in _NOT_THE_APIS}, "JobSettings", faults)
    )
    if not faults:
        faults += (
            Invalid("databricks-sdk does not take this", *path)
            for path in _lost(given, JobSettings.from_dict(given).as_dict(), ())
        )
    return [f"{'.'.join(map(str, fault.path))}: {fault}" for fault in faults]


def _settled(value: Any) -> Any:
    """Without the references that only a deploy resolves, on which the SDK raises in a field for numbers."""
    if isinstance(value, dict):
        return {key: _settled(item) for key, item in value.items() if not (isinstance(item, str) and "${" in item)}
    return (
        [_settled(item) for item in value if not (isinstance(item, str) and "${" in item)]
        if isinstance(value, list)
        else value
    )


def _lost(given: Any, kept: Any, path: KeyPath) -> Iterator[KeyPath]:
    if isinstance(given, dict):
        for key, item in given.items():
            yield from _lost(item, (kept or {}).get(key), (*path, key))
    elif isinstance(given, list):
        for index, item in enumerate(given):
            yield from _lost(item, kept[index] if kept and index < len(kept) else None, (*path, index))
    elif given != kept:
        yield path
