"""Workflows: the batches that they name, share or miss."""

from generator.analyze.warehouse import Warehouse
from generator.diagnostics.codes import Code
from generator.diagnostics.problems import listed, nearest, suggest
from generator.diagnostics.report import Report
from generator.jobs.references import has_bundle_reference
from generator.loads.common.kind import NotebookKind
from generator.loads.common.scope import NOT_OURS
from generator.model.cron import fires_twice
from generator.model.project import Project


def check_workflows(warehouse: Warehouse, report: Report) -> None:
    _check_empty_batches(warehouse, report)
    for target, variant in warehouse.metadata.variants.items():
        here = report.for_target(target)
        _check_batch_names(variant.project, warehouse, here)
        workflows = warehouse.workflows_in(target)
        for batch in warehouse.batches_in(target):
            _check_one_workflow_runs(batch, workflows, here)
        grains: dict[str, str] = {name: variant.project.workflows[name].grain or "day" for name in workflows}
        for name, batches in workflows.items():
            _check_pace(name, batches, variant.project, here)
            _check_edges_leaving(name, workflows, grains, warehouse, here)


def check_watched_tables(warehouse: Warehouse, report: Report) -> None:
    """A trigger on a misspelt table would never fire."""
    known = {str(table) for table in warehouse.writers}
    for target, variant in warehouse.metadata.variants.items():
        here = report.for_target(target)
        for name, workflow in variant.project.workflows.items():
            if not workflow.trigger or not workflow.trigger.table_update:
                continue
            for index, table in enumerate(workflow.trigger.table_update.tables):
                if table.count(".") != 1 or has_bundle_reference(table):  # It may well be another project's.
                    continue
                if table.lower() not in known and not warehouse.project.is_external(table.lower()):
                    place = here.place("workflows", name, "trigger", "table_update", "tables", index)
                    report.unknown(Code.UNKNOWN_TABLE, "table", table, known, place, NOT_OURS)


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


def _check_pace(name: str, batches: tuple[str, ...], project: Project, report: Report) -> None:
    workflow = project.workflows[name]
    # Each batch is a job with a limit of its own, whichever job starts it.
    runs_at_once = workflow.max_concurrent_runs or 1
    narrow = [batch for batch in batches if (project.of_batch(batch, "max_concurrent_runs") or 1) < runs_at_once]
    if narrow:
        message = f"its runs will still queue at {listed(narrow)}; raise `max_concurrent_runs` there too"
        report.warn(Code.CROWDED_RUNS, message, "workflows", name, "max_concurrent_runs")
    if workflow.grain == "hour" and workflow.schedule and fires_twice(workflow.schedule.cron, "hour"):
        message = "this fires several times an hour, and each run replaces that hour's delivery"
        report.warn(Code.CROWDED_RUNS, message, "workflows", name, "grain")


def _check_empty_batches(warehouse: Warehouse, report: Report) -> None:
    if report.unread or report.refused:
        return
    if not warehouse.loads:
        report.warn(Code.IDLE_BATCH, "there are no loads yet; add a `.sql` file in a batch's folder", "project")
    used = {load.batch for load in warehouse.metadata.loads.values()}
    for batch in warehouse.project.batches.keys() - used:
        # Settings under nearly the name of another batch were most likely meant for that one.
        if nearest(batch, used) and warehouse.project.batches[batch].model_fields_set:
            message = f"no load is in the batch `{batch}`, so its settings have no effect{suggest(batch, used)}"
            report.error(Code.NO_EFFECT, message, "batches", batch)
        else:
            report.warn(Code.IDLE_BATCH, f"no load is in the batch `{batch}`, so it has no job", "batches", batch)


def _check_edges_leaving(
    workflow: str, workflows: dict[str, tuple[str, ...]], grains: dict[str, str], warehouse: Warehouse, report: Report
) -> None:
    """No job orders a load after one of another workflow. Only `requires` does, at run time."""
    inside = set(workflows[workflow])
    if len(inside) == len(warehouse.batches):
        return
    for name, load in warehouse.loads.items():
        if load.settings.batch not in inside:
            continue
        required = set()
        if isinstance(load.settings, NotebookKind):
            required = {other.load for other in load.settings.requires}
        for need, place in load.needs.items():
            batch = warehouse.loads[need].settings.batch
            if batch in inside:
                continue
            its_targets = warehouse.project.batches[batch].targets
            its_grains = {grains[other] for other, batches in workflows.items() if batch in batches}
            if its_targets and report.target not in its_targets:
                message = f"`{name}` needs `{need}`, which the target `{report.target}` never runs"
                report.at(place, Code.DEPENDENCY_OUTSIDE_WORKFLOW, message, warning=True)
            elif need not in required:
                message = (
                    f"`{name}` needs `{need}`, which the workflow `{workflow}` does not run; "
                    f"add `requires: {need}` to wait for it"
                )
                report.at(place, Code.DEPENDENCY_OUTSIDE_WORKFLOW, message, warning=True)
            elif its_grains and grains[workflow] not in its_grains:
                message = f"`{name}` requires `{need}` for the same `dt`, but their workflows differ in `grain`"
                report.at(place, Code.INVALID_REQUIREMENT, message)
