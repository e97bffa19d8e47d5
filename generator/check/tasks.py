"""Each load's task: its compute, its libraries, and settings that would have no effect."""

import re
from typing import Any

from generator.analyze.binding import binding, from_git, libraries_in_use, working_task
from generator.analyze.warehouse import CheckedLoad, Warehouse
from generator.diagnostics.codes import Code
from generator.diagnostics.report import Report
from generator.model.files import in_project
from generator.reader.metadata import Variant


def check_tasks(warehouse: Warehouse, variant: Variant, report: Report) -> None:
    project = variant.project
    for path, level in variant.levels():
        if level.compute and level.compute not in project.compute:
            report.unknown(
                Code.UNKNOWN_COMPUTE, "compute", level.compute, project.compute, report.place(*path, "compute")
            )
    for name, batch in project.batches.items():
        if project.git and "git_source" in batch.raw_job | project.defaults.raw_job:
            report.error(
                Code.INVALID_TASK, "a job has one Git source, and the project's `git` is it", "batches", name, "raw_job"
            )
    for load in warehouse.loads.values():
        _check_effect(load, variant, report)
    for (path, serverless), library in libraries_in_use(warehouse, variant).items():
        if fault := _library_fault(library, serverless):
            report.error(Code.INVALID_LIBRARY, fault, *path)


def _library_fault(library: Any, serverless: bool) -> str | None:
    if not isinstance(library, dict):
        return "on serverless, a library cannot be a variable as a whole" if serverless else None
    if len(library) != 1:
        return "a library has exactly one of `whl`, `jar`, `pypi`, `maven`, `cran` and `requirements`"
    if "egg" in library:
        return "Databricks no longer installs eggs; build a wheel"
    if (
        isinstance(pypi := library.get("pypi"), dict)
        and re.fullmatch(r"[\w./-]*(/[\w.-]*|\.tar\.gz|\.zip)", pypi["package"])
        and in_project(pypi["package"])
    ):
        return "of the project's files, only wheels, jars and requirements can be libraries; build a wheel"
    if serverless and library.keys() & {"maven", "cran"}:
        return "serverless takes no Maven or CRAN library; use a cluster, or a jar in a Volume"
    if serverless and "jar" in library and not library["jar"].startswith(("/Volumes/", "${")):
        return "serverless takes jars from a Volume only"
    if serverless and "repo" in library.get("pypi", ()):
        return "on serverless, give another index as a line of `dependencies`: `--index-url URL`"
    return None


def _check_effect(load: CheckedLoad, variant: Variant, report: Report) -> None:
    settings, path = variant.loads[load.settings.name], ("loads", load.settings.name)
    types = {key for key in settings.raw_task if key.endswith("_task")} - set(load.program.task or ["notebook_task"])
    if types:
        report.error(
            Code.INVALID_TASK,
            f"a task has one type, and this load has its own; write `{min(types)}` as a `task` load",
            *path,
            "raw_task",
            min(types),
        )
    if load.program.task is None:
        return
    task = working_task(load.program.task)
    bound = binding(load, variant)
    if settings.compute and not (bound and bound.compute):
        report.error(
            Code.NO_EFFECT,
            "this task does not run on the compute named here: it has its own, or needs none",
            *path,
            "compute",
        )
    if (settings.libraries or task.get("libraries")) and not bound:
        report.error(Code.INVALID_LIBRARY, "this kind of task takes no libraries", *path, "libraries")
    if "spark_submit_task" in task and "new_cluster" not in task:
        report.error(Code.INVALID_TASK, "a `spark_submit_task` needs a `new_cluster` of its own", *path, "task")
    for key in ("retries", "timeout", "notify", "expected_duration") if "condition_task" in task else ():
        if getattr(settings, key):
            report.error(Code.INVALID_TASK, f"a condition task takes no `{key}`", *path, key)
    if from_git(task) and not variant.project.has_git_source(settings.batch):
        report.error(
            Code.INVALID_TASK, "`source: GIT` needs the project's `git` settings, in every target", *path, "task"
        )
