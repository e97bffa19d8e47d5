"""A load as a task."""

import posixpath
from collections.abc import Set
from typing import Any

from generator.analyze.binding import binding, working_task
from generator.analyze.warehouse import CheckedLoad
from generator.bundle.alerts import alert_fields
from generator.bundle.compute import Bound, bind
from generator.bundle.notebooks import notebook_path
from generator.model.inherited import merged
from generator.model.names import CLOSING_TASK
from generator.model.project import Project
from generator.reader.metadata import Variant


def load_task(
    load: CheckedLoad, waits_for: tuple[str, ...], variant: Variant, muted: Set[str]
) -> tuple[dict[str, Any], Bound]:
    project, settings = variant.project, variant.loads[load.settings.name]
    task: dict[str, Any] = {"task_key": settings.name}
    if settings.description:
        task["description"] = settings.description
    if waits_for:
        outcomes = {other.load: {"outcome": other.outcome} for other in settings.depends_on if other.outcome}
        task["depends_on"] = [{"task_key": name, **outcomes.get(name, {})} for name in waits_for]
        if run_if := "ALL_DONE" if project.continues(settings.batch) else settings.run_if:
            task["run_if"] = run_if
    written = load.program.task or {"notebook_task": _notebook(load, project)}
    work = dict(working_task(written))
    bound = Bound({})
    if found := binding(load, variant):
        bound = bind(found, "notebook_task" in work, project.has_git_source(settings.batch))
        work = {key: value for key, value in work.items() if key != "libraries"} | bound.task
        if found.compute and found.compute.serverless and not project.of_load(settings, "auto_optimization"):
            work.setdefault("disable_auto_optimization", True)
    if "condition_task" not in work:
        work |= {key: value for key, value in _attempts(load, variant).items() if key not in work}
    task |= (
        work
        if working_task(written) is written
        else {**written, "for_each_task": written["for_each_task"] | {"task": work}}
    )
    if settings.notify or settings.expected_duration or settings.max_backlog:
        task = merged(task, alert_fields(settings, muted, is_task=True))
    for level in (project.defaults, project.batches[settings.batch], settings):
        task = merged(task, level.raw_task) if level.raw_task else task
    return task, bound


def closing_task(loads: list[str]) -> dict[str, Any]:
    """Only leaf tasks decide a run's result, so after `ALL_DONE` edges one leaf must need every load to succeed."""
    return {
        "task_key": CLOSING_TASK,
        "depends_on": [{"task_key": name} for name in loads],
        "condition_task": {"op": "EQUAL_TO", "left": "1", "right": "1"},
    }


def _notebook(load: CheckedLoad, project: Project) -> dict[str, str]:
    """`source` is always stated: a task that once ran from Git stays that way otherwise."""
    path = notebook_path(load.settings)
    if project.git:
        return {
            "notebook_path": posixpath.normpath(posixpath.join(project.git.folder, path.removesuffix(".py"))),
            "source": "GIT",
        }
    return {"notebook_path": f"../{path}", "source": "WORKSPACE"}


def _attempts(load: CheckedLoad, variant: Variant) -> dict[str, Any]:
    project, settings = variant.project, variant.loads[load.settings.name]
    fields = {"timeout_seconds": project.of_load(settings, "timeout")}
    if retries := project.of_load(settings, "retries"):
        fields |= {
            "max_retries": retries,
            "min_retry_interval_millis": 1000 * (project.of_load(settings, "retry_interval") or 0),
            "retry_on_timeout": project.of_load(settings, "retry_on_timeout"),
        }
    return {key: value for key, value in fields.items() if value}
