"""A load as a task."""

import posixpath
from collections.abc import Set
from typing import Any

from generator.analyze.binding import binding
from generator.analyze.warehouse import CheckedLoad
from generator.bundle.alerts import alert_fields
from generator.bundle.compute import ComputeFields, compute_fields
from generator.bundle.notebooks import notebook_path
from generator.jobs.task import Task, TaskEdge, depends_on
from generator.model.clusters import with_access_mode
from generator.model.inherited import merged
from generator.model.load import Load
from generator.model.project import Project
from generator.reader.metadata import Variant


def load_task(
    load: CheckedLoad, waits_for: tuple[str, ...], variant: Variant, muted: Set[str]
) -> tuple[Task, ComputeFields]:
    project, settings = variant.project, variant.loads[load.settings.name]
    fields: dict[str, Any] = {"task_key": settings.name}
    if settings.description:
        fields["description"] = settings.description
    if waits_for:
        fields |= _edges(settings, waits_for, project)

    written = Task(load.program.task or {"notebook_task": _notebook(settings, project)})
    work, compute = _work(written.working, load, variant)
    if written.working is written:
        fields |= work
    else:
        # Compute and retries belong to the task that is repeated, not to the loop around it.
        fields |= {**written.fields, "for_each_task": {**written.for_each.fields, "task": work}}

    if settings.notify or settings.expected_duration or settings.max_backlog:
        fields = merged(fields, alert_fields(settings, muted, is_task=True))
    for level in (project.defaults, project.batches[settings.batch], settings):
        if level.raw_task:
            fields = merged(fields, level.raw_task)
    if load.program.task is None and isinstance(fields.get("new_cluster"), dict):
        fields["new_cluster"] = with_access_mode(fields["new_cluster"])
    return Task(fields), compute


def _edges(settings: Load, waits_for: tuple[str, ...], project: Project) -> dict[str, Any]:
    outcomes = {other.load: other.outcome for other in settings.depends_on if other.outcome}
    fields: dict[str, Any] = {"depends_on": depends_on(TaskEdge(name, outcomes.get(name)) for name in waits_for)}
    if project.continues(settings.batch):
        fields["run_if"] = "ALL_DONE"
    elif settings.run_if:
        fields["run_if"] = settings.run_if
    return fields


def _work(task: Task, load: CheckedLoad, variant: Variant) -> tuple[dict[str, Any], ComputeFields]:
    """The task's own fields, with its compute and its attempts."""
    project, settings = variant.project, variant.loads[load.settings.name]
    fields, compute = dict(task.fields), ComputeFields({})
    bound = binding(load, variant)
    if bound:
        compute = compute_fields(bound, task.notebook is not None, project.has_git_source(settings.batch))
        fields.pop("libraries", None)  # The binding has them, fitted to the compute.
        fields |= compute.task
        # Serverless would otherwise retry a failed load unasked.
        if bound.compute and bound.compute.serverless and not project.of_load(settings, "auto_optimization"):
            fields.setdefault("disable_auto_optimization", True)
    # The API takes no timeout or retries on a condition.
    if not task.condition:
        for key, value in _attempts(settings, project).items():
            fields.setdefault(key, value)
    return fields, compute


def _notebook(settings: Load, project: Project) -> dict[str, str]:
    """`source` is always stated: a task that once ran from Git stays that way otherwise."""
    path = notebook_path(settings)
    if project.git:
        in_repository = posixpath.normpath(posixpath.join(project.git.folder, path.removesuffix(".py")))
        return {"notebook_path": in_repository, "source": "GIT"}
    return {"notebook_path": f"../{path}", "source": "WORKSPACE"}


def _attempts(settings: Load, project: Project) -> dict[str, Any]:
    fields = {"timeout_seconds": project.of_load(settings, "timeout")}
    retries = project.of_load(settings, "retries")
    if retries:
        fields["max_retries"] = retries
        fields["min_retry_interval_millis"] = 1000 * (project.of_load(settings, "retry_interval") or 0)
        fields["retry_on_timeout"] = project.of_load(settings, "retry_on_timeout")
    return {key: value for key, value in fields.items() if value}
