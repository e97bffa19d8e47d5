"""Alerts that could never fire, or that would fire twice."""

from generator.analyze.warehouse import Warehouse
from generator.diagnostics.codes import Code
from generator.diagnostics.problems import KeyPath
from generator.diagnostics.report import Report
from generator.model.alerts import Alerts
from generator.model.inherited import JobSettings


def check_alerts(warehouse: Warehouse, target: str, report: Report) -> None:
    project, loads = warehouse.metadata.variants[target]
    workflows = warehouse.workflows_in(target)
    for name, workflow in project.workflows.items():
        _check_thresholds(workflow, ("workflows", name), report)
    for batch, names in warehouse.batches.items():
        above: list[tuple[str, Alerts]] = [
            (name, project.workflows[name]) for name in workflows if batch in workflows[name]
        ]
        _check_level(project.batches[batch], ("batches", batch), above, report)
        above.append((batch, project.batches[batch]))
        for name in names:
            if loads[name].notify:
                _check_level(loads[name], ("loads", name), above, report)


def _check_level(level: Alerts, path: KeyPath, above: list[tuple[str, Alerts]], report: Report) -> None:
    _check_thresholds(level, path, report)
    # A failed task fails its job, and that fails the job that started it. Each of them alerts by itself.
    for name, alerts in above:
        told_twice = _told_of_failure(level) & _told_of_failure(alerts)
        if told_twice:
            message = f"{min(told_twice)} also hears of this failure from `{name}`, so gets two alerts"
            report.warn(Code.DOUBLE_ALERT, message, *path, "notify", "failure")


def _check_thresholds(level: Alerts, path: KeyPath, report: Report) -> None:
    """Databricks sends these two alerts only when a health rule is broken."""
    if not level.notify:
        return
    events = level.notify.events()
    if "duration" in events:
        timeout = getattr(level, "job_timeout" if isinstance(level, JobSettings) else "timeout")
        if not level.expected_duration:
            message = "a `duration` alert never fires without `expected_duration`"
            report.error(Code.SILENT_ALERT, message, *path, "notify", "duration")
        elif timeout and level.expected_duration >= timeout:
            message = "the run times out first, so the `duration` alert never fires"
            report.error(Code.SILENT_ALERT, message, *path, "expected_duration")
    if "backlog" in events and not any(metric.startswith("STREAMING") for metric in level.health_rules()):
        message = "a `backlog` alert never fires without `max_backlog`, such as `{seconds: 10m}`"
        report.error(Code.SILENT_ALERT, message, *path, "notify", "backlog")


def _told_of_failure(level: Alerts) -> set[str]:
    if not level.notify or not level.notify.failure:
        return set()
    return {*level.notify.failure.email, *level.notify.failure.destinations}
