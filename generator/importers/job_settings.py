"""A job's settings as typed values, without what an export spells out though nobody chose it."""

from collections.abc import Callable, Iterator
from typing import Any

from generator.analyze.binding import working_task
from generator.diagnostics.codes import Code
from generator.diagnostics.problems import BadMetadata, KeyPath, Problem
from generator.importers.job_source import Job, section
from generator.importers.proposal import Notes
from generator.jobs.references import BundleReference, fill_bundle_references, whole_bundle_reference
from generator.model.api import api_types, conform
from generator.model.settings import Invalid

#: The API's defaults.
_UNSAID = {
    "run_if": "ALL_SUCCESS",
    "cluster_name": "",
    "description": "",
    **dict.fromkeys(("timeout_seconds", "max_retries", "min_retry_interval_millis", "autotermination_minutes"), 0),
    **dict.fromkeys(("retry_on_timeout", "disabled", "disable_auto_optimization", "alert_on_last_attempt"), False),
    **dict.fromkeys(("no_alert_for_skipped_runs", "no_alert_for_canceled_runs"), False),
}
#: What a deploy or a run writes into a job.
_STAMPED = ("format", "edit_mode", "deployment", "git_snapshot", "job_source")
_MAX_INLINED = 10_000


def typed_settings(job: Job, variables: dict[str, Any], notes: Notes) -> dict[str, Any]:
    """Refuses a job that Databricks would, and names the keys that the Jobs API does not have."""
    settings = _inlined(job, variables, notes)
    if isinstance(provider := (git := section(settings, "git_source")).get("git_provider"), str):
        # The API takes any case, and answers with what it was given.
        git["git_provider"] = {name.lower(): name for name in api_types()["GitProvider"]}.get(
            provider.lower(), provider
        )
    settings = _said(settings, "JobSettings", (), job, notes)
    faults: list[Invalid] = []
    typed: dict[str, Any] = conform(settings, "JobSettings", faults)
    if faults := faults or list(_faults(typed)):
        raise BadMetadata(Problem(job.place(*fault.path), Code.NOT_IMPORTABLE, str(fault)) for fault in faults)
    return typed


def _faults(settings: dict[str, Any]) -> Iterator[Invalid]:
    keys = [task["task_key"] for task in settings.get("tasks", ())]
    if not keys:
        yield Invalid("this job has no tasks")
    for index, task in enumerate(settings.get("tasks", ())):
        if keys.index(task["task_key"]) < index:
            yield Invalid(f"the job has two tasks named `{task['task_key']}`", "tasks", index)
        if "for_each_task" in working_task(task):
            yield Invalid("a `for_each_task` cannot hold another", "tasks", index)
        for position, other in enumerate(task.get("depends_on", ())):
            if other["task_key"] not in keys:
                yield Invalid(f"the job has no task `{other['task_key']}`", "tasks", index, "depends_on", position)


def with_texts(value: Any, change: Callable[[str], Any]) -> Any:
    """A copy in which every text has been through `change`."""
    if isinstance(value, dict):
        return type(value)((key, with_texts(item, change)) for key, item in value.items())
    if isinstance(value, list):
        return [with_texts(item, change) for item in value]
    return change(value) if isinstance(value, str) else value


def variable_value(declaration: Any) -> Any:
    """A bundle may give the value in place of a declaration."""
    return declaration.get("default") if isinstance(declaration, dict) else declaration


def _inlined(job: Job, variables: dict[str, Any], notes: Notes) -> dict[str, Any]:
    """Writes out complex variables, since ours hold text; and those of a schedule, since a build checks it."""
    budget = iter(range(_MAX_INLINED))

    def value_of(reference: BundleReference, scalars: bool, within: tuple[str, ...]) -> Any:
        space, name, *steps = [*reference.parts, ""]
        value = variable_value(variables.get(name)) if space == "var" else None
        if value is None or not (scalars or isinstance(value, dict | list)):
            return str(reference)
        if name in within or len(within) > 10 or next(budget, None) is None:
            raise BadMetadata(
                [
                    Problem(
                        job.home, Code.NOT_IMPORTABLE, f"the variable `{name}` refers to itself, or to too many others"
                    )
                ]
            )
        for step in filter(None, steps):
            items = {str(index): item for index, item in enumerate(value)} if isinstance(value, list) else value
            value = items.get(step) if isinstance(items, dict) else None
        notes.to_check.append(
            f"the variable `{name}` is written out with its default; a target overrides that in place"
        )
        return str(reference) if value is None else inline(value, scalars, (*within, name))

    def inline(value: Any, scalars: bool, within: tuple[str, ...] = ()) -> Any:
        def change(text: str) -> Any:
            if whole := whole_bundle_reference(text):
                return value_of(whole, scalars, within)
            return fill_bundle_references(text, lambda reference: value_of(reference, scalars, within))

        return with_texts(value, change)

    return {key: inline(value, key == "schedule") for key, value in job.settings.items()}


def _said(value: Any, kind: str, path: KeyPath, job: Job, notes: Notes) -> Any:
    """`value` without defaults, unknown keys, and variables that stand for a list or a mapping."""
    fields = api_types().get(kind)
    if isinstance(value, str) and "${" in value and (kind.endswith(("[]", "{}")) or isinstance(fields, dict)):
        if (
            path[-1] in ("tasks", "depends_on", "task")
            or kind in ("Task", "TaskDependency")
            or "_task" in str(path[-1])
        ):
            raise BadMetadata(
                [
                    Problem(
                        job.place(*path), Code.NOT_IMPORTABLE, f"`{value}` is not defined, and the tasks depend on it"
                    )
                ]
            )
        notes.to_supply.append(f"`{dotted(path)}` ({job.place(*path)}), which was the undefined `{value}`")
        return {} if kind == "ClusterSpec" else None
    if isinstance(value, list) and kind.endswith("[]"):
        items = (_said(item, kind[:-2], (*path, index), job, notes) for index, item in enumerate(value))
        return [item for item in items if item is not None]
    if not (isinstance(value, dict) and isinstance(fields, dict)):
        return value
    said = {}
    for key, item in value.items():
        if key in _STAMPED or item is None or (key in _UNSAID and str(item).lower() == str(_UNSAID[key]).lower()):
            continue
        if key not in fields:
            reason = "a target has `permissions`" if key == "permissions" else "the Jobs API has no such field"
            notes.left_out.append(f"`{dotted((*path, key))}` ({job.place(*path, key)}): {reason}")
            continue
        item = _said(item, fields[key].rstrip("!"), (*path, key), job, notes)
        if item not in (None, [], {}) or (item is not None and (key.endswith("_task") or key == "new_cluster")):
            said[key] = item
    return said


def dotted(path: KeyPath) -> str:
    return ".".join(step for step in path if isinstance(step, str))
