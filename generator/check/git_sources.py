"""A job with tasks from Git has exactly one Git source."""

from generator.analyze.warehouse import Warehouse
from generator.diagnostics.codes import Code
from generator.diagnostics.report import Report
from generator.jobs.task import Task
from generator.reader.metadata import Variant


def check_git_sources(warehouse: Warehouse, variant: Variant, report: Report) -> None:
    project = variant.project
    for name, batch in project.batches.items():
        if project.git and "git_source" in batch.raw_job | project.defaults.raw_job:
            message = "a job has one Git source, and the project's `git` is it"
            report.error(Code.INVALID_TASK, message, "batches", name, "raw_job")
    for name, load in warehouse.loads.items():
        from_git = load.program.task and Task(load.program.task).working.from_git
        if from_git and not project.has_git_source(load.settings.batch):
            message = "`source: GIT` needs the project's `git` settings, in every target"
            report.error(Code.INVALID_TASK, message, "loads", name, "task")
