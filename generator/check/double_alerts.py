"""Nobody should hear twice of one failure."""

from generator.analyze.warehouse import Warehouse
from generator.diagnostics.codes import Code
from generator.diagnostics.problems import KeyPath
from generator.diagnostics.report import Report
from generator.model.alerts import Alerts


def check_double_alerts(warehouse: Warehouse, target: str, report: Report) -> None:
    project, loads = warehouse.metadata.variants[target]
    workflows = warehouse.workflows_in(target)
    for batch, names in warehouse.batches.items():
        above: list[tuple[str, Alerts]] = []
        for workflow, batches in workflows.items():
            if batch in batches:
                above.append((workflow, project.workflows[workflow]))
        _check_level(project.batches[batch], ("batches", batch), above, report)
        above.append((batch, project.batches[batch]))
        for name in names:
            if loads[name].notify:
                _check_level(loads[name], ("loads", name), above, report)


def _check_level(level: Alerts, path: KeyPath, above: list[tuple[str, Alerts]], report: Report) -> None:
    # A failed task fails its job, and that fails the job that started it. Each of them alerts by itself.
    for name, alerts in above:
        told_twice = _told_of_failure(level) & _told_of_failure(alerts)
        if told_twice:
            message = f"{min(told_twice)} also hears of this failure from `{name}`, so gets two alerts"
            report.warn(Code.DOUBLE_ALERT, message, *path, "notify", "failure")


def _told_of_failure(level: Alerts) -> set[str]:
    if not level.notify or not level.notify.failure:
        return set()
    return {*level.notify.failure.email, *level.notify.failure.destinations}
