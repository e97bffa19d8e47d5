"""Passes every job of every target through databricks-sdk's own types."""

from collections.abc import Iterator, Mapping
from typing import Any

from databricks.sdk.service.jobs import JobSettings

from generator.analyze.warehouse import Warehouse
from generator.bundle.resolve import resolve_jobs
from generator.diagnostics.codes import Code
from generator.diagnostics.problems import KeyPath, Place, Problem
from generator.diagnostics.report import Report
from generator.jobs.references import has_bundle_reference
from generator.model.api import conform
from generator.model.settings import Invalid

#: Fields of a bundle's job that the CLI handles itself.
_NOT_THE_APIS = ("permissions", "lifecycle")


def sdk_problems(warehouse: Warehouse, files: Mapping[str, bytes], report: Report) -> list[Problem]:
    problems = []
    for target in warehouse.project.targets:
        for key, job in resolve_jobs(files, target).items():
            for fault in job_faults(job):
                message = f"the job `{key}` in the target `{target}`: {fault}"
                problems.append(Problem(_place_of(key, warehouse, report), Code.INVALID_API_FIELD, message))
    return problems


def job_faults(job: Mapping[str, Any]) -> list[str]:
    """The SDK drops what it does not know, without a word; so what comes back is compared with what went in."""
    faults: list[Invalid] = []
    of_the_api = {key: value for key, value in job.items() if key not in _NOT_THE_APIS}
    given = _settled(conform(of_the_api, "JobSettings", faults))
    if not faults:
        kept = JobSettings.from_dict(given).as_dict()
        faults = [Invalid("databricks-sdk does not take this", *path) for path in _lost(given, kept, ())]
    return [f"{'.'.join(map(str, fault.path))}: {fault}" for fault in faults]


def _place_of(key: str, warehouse: Warehouse, report: Report) -> Place:
    for extra in warehouse.extras.resources:
        if extra.key == key:
            return extra.place
    if key in warehouse.project.workflows:
        return report.place("workflows", key)
    # A layer's key starts with the name of its batch.
    batches = [name for name in warehouse.batches if key.startswith(name)]
    return report.place("batches", max(batches, key=len, default=""))


def _settled(value: Any) -> Any:
    """Without the references that only a deploy resolves, on which the SDK raises in a field for numbers."""
    if isinstance(value, dict):
        return {key: _settled(item) for key, item in value.items() if not has_bundle_reference(item)}
    if isinstance(value, list):
        return [_settled(item) for item in value if not has_bundle_reference(item)]
    return value


def _lost(given: Any, kept: Any, path: KeyPath) -> Iterator[KeyPath]:
    if isinstance(given, dict):
        for key, item in given.items():
            yield from _lost(item, (kept or {}).get(key), (*path, key))
    elif isinstance(given, list):
        for index, item in enumerate(given):
            is_kept = kept and index < len(kept)
            yield from _lost(item, kept[index] if is_kept else None, (*path, index))
    elif given != kept:
        yield path
