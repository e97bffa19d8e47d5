"""Workflows: the batches that they name, share or miss."""

from generator.analyze.warehouse import Warehouse
from generator.diagnostics.codes import Code
from generator.diagnostics.problems import listed, nearest, suggest
from generator.diagnostics.report import Report
from generator.loads.common.kind import NotebookKind
from generator.loads.common.scope import NOT_OURS, Surroundings
from generator.model.cron import fires_twice
from generator.model.project import Project


def check_workflows(warehouse: Warehouse, report: Report) -> None:
    _check_empty_batches(warehouse, report)
    for target, variant in warehouse.metadata.variants.items():
        here = report.for_target(target)
        for name, workflow in variant.project.workflows.items():
            for index, batch in enumerate(workflow.batches or ()):
                if batch not in variant.project.batches:
                    here.unknown(
                        Code.UNKNOWN_BATCH,
                        "batch",
                        batch,
                        warehouse.batches,
                        here.place("workflows", name, "batches", index),
                    )
        workflows = warehouse.workflows_in(target)
        for batch in warehouse.batches_in(target):
            holders = [name for name, batches in workflows.items() if batch in batches]
            if len(holders) > 1:
                message = f"{listed(holders)} share the batch `{batch}`, so a run of one may queue behind the other's"
                here.warn(Code.SHARED_BATCH, message, "workflows", holders[1], "batches")
            elif not holders:
                here.warn(Code.IDLE_BATCH, f"no workflow runs the batch `{batch}`", "batches", batch)
        for name, batches in workflows.items():
            _check_pace(name, batches, variant.project, here)
        grains: dict[str, str] = {name: variant.project.workflows[name].grain or "day" for name in workflows}
        for name in workflows:
            _check_edges_leaving(name, workflows, grains, warehouse, here)


def check_watched_tables(warehouse: Warehouse, around: Surroundings) -> None:
    known = {str(table) for table in warehouse.writers}
    for target, variant in warehouse.metadata.variants.items():
        for name, workflow in variant.project.workflows.items():
            update = workflow.trigger and workflow.trigger.table_update
            for index, table in enumerate(update.tables if update else ()):
                if (
                    table.count(".") == 1
                    and "${" not in table
                    and table.lower() not in known
                    and not around.is_external(table.lower())
                ):
                    place = around.report.for_target(target).place(
                        "workflows", name, "trigger", "table_update", "tables", index
                    )
                    around.report.unknown(Code.UNKNOWN_TABLE, "table", table, known, place, NOT_OURS)


def _check_pace(name: str, batches: tuple[str, ...], project: Project, report: Report) -> None:
    workflow = project.workflows[name]
    narrow = [
        batch
        for batch in batches
        if (project.of_batch(batch, "max_concurrent_runs") or 1) < (workflow.max_concurrent_runs or 1)
    ]
    if narrow:
        message = f"its runs will still queue at {listed(narrow)}; raise `max_concurrent_runs` there too"
        report.warn(Code.CROWDED_RUNS, message, "workflows", name, "max_concurrent_runs")
    if workflow.grain == "hour" and workflow.schedule and fires_twice(workflow.schedule.cron, "hour"):
        report.warn(
            Code.CROWDED_RUNS,
            "this fires several times an hour, and each run replaces that hour's delivery",
            "workflows",
            name,
            "grain",
        )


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
    inside = set(workflows[workflow])
    if len(inside) == len(warehouse.batches):
        return
    for name, load in warehouse.loads.items():
        if load.settings.batch not in inside:
            continue
        required = (
            {other.load for other in load.settings.requires} if isinstance(load.settings, NotebookKind) else set()
        )
        for need, place in load.needs.items():
            batch = warehouse.loads[need].settings.batch
            theirs = {grains[other] for other, batches in workflows.items() if batch in batches}
            if batch in inside:
                continue
            if report.target not in (warehouse.project.batches[batch].targets or (report.target,)):
                report.at(
                    place,
                    Code.DEPENDENCY_OUTSIDE_WORKFLOW,
                    f"`{name}` needs `{need}`, which the target `{report.target}` never runs",
                    warning=True,
                )
            elif need not in required:
                message = f"`{name}` needs `{need}`, which the workflow `{workflow}` does not run"
                report.at(
                    place,
                    Code.DEPENDENCY_OUTSIDE_WORKFLOW,
                    f"{message}; add `requires: {need}` to wait for it",
                    warning=True,
                )
            elif theirs and grains[workflow] not in theirs:
                report.at(
                    place,
                    Code.INVALID_REQUIREMENT,
                    f"`{name}` requires `{need}` for the same `dt`, but their workflows differ in `grain`",
                )
