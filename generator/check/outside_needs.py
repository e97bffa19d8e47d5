"""No job orders a load after one of another workflow. Only `requires` does, at run time."""

from generator.analyze.warehouse import Warehouse
from generator.diagnostics.codes import Code
from generator.diagnostics.report import Report
from generator.loads.common.kind import NotebookKind


def check_outside_needs(warehouse: Warehouse, target: str, report: Report) -> None:
    project, workflows = warehouse.metadata.variants[target].project, warehouse.workflows_in(target)
    grains: dict[str, str] = {name: project.workflows[name].grain or "day" for name in workflows}
    for name in workflows:
        _check_edges_leaving(name, workflows, grains, warehouse, report)


def _check_edges_leaving(
    workflow: str, workflows: dict[str, tuple[str, ...]], grains: dict[str, str], warehouse: Warehouse, report: Report
) -> None:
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
