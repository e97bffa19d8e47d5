"""A workflow names batches that exist, and each batch is run by exactly one workflow."""

from generator.analyze.warehouse import Warehouse
from generator.diagnostics.codes import Code
from generator.diagnostics.problems import listed
from generator.diagnostics.report import Report
from generator.model.project import Project


def check_workflows(warehouse: Warehouse, target: str, report: Report) -> None:
    _check_batch_names(warehouse.metadata.variants[target].project, warehouse, report)
    workflows = warehouse.workflows_in(target)
    for batch in warehouse.batches_in(target):
        _check_one_workflow_runs(batch, workflows, report)


def _check_batch_names(project: Project, warehouse: Warehouse, report: Report) -> None:
    for name, workflow in project.workflows.items():
        for index, batch in enumerate(workflow.batches or ()):
            if batch not in project.batches:
                place = report.place("workflows", name, "batches", index)
                report.unknown(Code.UNKNOWN_BATCH, "batch", batch, warehouse.batches, place)


def _check_one_workflow_runs(batch: str, workflows: dict[str, tuple[str, ...]], report: Report) -> None:
    holders = [name for name, batches in workflows.items() if batch in batches]
    if len(holders) > 1:
        message = f"{listed(holders)} share the batch `{batch}`, so a run of one may queue behind the other's"
        report.warn(Code.SHARED_BATCH, message, "workflows", holders[1], "batches")
    elif not holders:
        report.warn(Code.IDLE_BATCH, f"no workflow runs the batch `{batch}`", "batches", batch)
