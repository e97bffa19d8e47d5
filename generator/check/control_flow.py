"""Conditions, branches and task values work only inside one job that has no lane edges."""

from generator.analyze.warehouse import CheckedLoad, Warehouse
from generator.diagnostics.codes import Code
from generator.diagnostics.report import Report
from generator.model.limits import MAX_TASKS


def check_control_flow(warehouse: Warehouse, report: Report) -> None:
    project = warehouse.project
    for batch, names in warehouse.batches.items():
        flat = project.layout(batch) == "flat"
        if flat and project.continues(batch):
            owner = ("batches", batch) if project.batches[batch].on_failure else ("defaults",)
            reason = "a flat job merges lane edges with data edges, so a load would run on an input that failed"
            report.error(
                Code.CONTROL_FLOW,
                f"`on_failure: continue` needs `layout: layers`, and `{batch}` is flat: {reason}",
                *owner,
                "on_failure",
            )
        for name in names:
            load = warehouse.loads[name]
            for feature, place in load.in_one_job.items():
                if not flat or project.threads(batch):
                    reason = "layers and lane edges would change its meaning"
                    report.at(
                        place,
                        Code.CONTROL_FLOW,
                        f"{feature} needs `layout: flat` and `threads: unlimited` on the batch `{batch}`: {reason}",
                    )
                elif len(names) > MAX_TASKS:
                    report.at(
                        place,
                        Code.CONTROL_FLOW,
                        f"{feature} needs the batch `{batch}` to be one job, of at most {MAX_TASKS:,} loads",
                    )
            if load.needs or load.in_one_job:
                _check_edges(load, warehouse, report)


def _check_edges(load: CheckedLoad, warehouse: Warehouse, report: Report) -> None:
    settings = load.settings
    mates = {
        name: warehouse.loads[name] for name in load.needs if warehouse.loads[name].settings.batch == settings.batch
    }
    conditions = {name for name, mate in mates.items() if "condition_task" in (mate.program.task or ())}
    outcomes = {dependency.load: index for index, dependency in enumerate(settings.depends_on) if dependency.outcome}
    for name in conditions - outcomes.keys():
        report.at(
            load.needs[name],
            Code.CONTROL_FLOW,
            f"`{name}` is a condition; say which branch to follow: `{{load: {name}, outcome: true}}`",
        )
    for name in (outcomes.keys() & warehouse.metadata.loads.keys()) - conditions:
        report.error(
            Code.CONTROL_FLOW,
            f"`{name}` is not an enabled condition task of this batch, so it has no outcome",
            "loads",
            settings.name,
            "depends_on",
            outcomes[name],
        )
    if "`run_if`" in load.in_one_job and not mates:
        report.error(
            Code.NO_EFFECT,
            "`run_if` has no effect on a load that waits for nothing in its batch",
            "loads",
            settings.name,
            "run_if",
        )
