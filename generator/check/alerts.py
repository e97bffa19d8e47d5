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
        above: dict[KeyPath, Alerts] = {
            ("workflows", name): project.workflows[name] for name in workflows if batch in workflows[name]
        }
        own: dict[KeyPath, Alerts] = {("batches", batch): project.batches[batch]}
        for path, level in (own | {("loads", name): loads[name] for name in names if loads[name].notify}).items():
            _check_thresholds(level, path, report)
            for upper, alerts in (above | own).items():
                if upper != path and (twice := _told_of_failure(level) & _told_of_failure(alerts)):
                    report.warn(
                        Code.DOUBLE_ALERT,
                        f"{min(twice)} also hears of this failure from `{upper[1]}`, so gets two alerts",
                        *path,
                        "notify",
                        "failure",
                    )


def _check_thresholds(level: Alerts, path: KeyPath, report: Report) -> None:
    events = level.notify.events() if level.notify else {}
    if "duration" in events and not level.expected_duration:
        report.error(
            Code.SILENT_ALERT, "a `duration` alert never fires without `expected_duration`", *path, "notify", "duration"
        )
    limit = getattr(level, "job_timeout" if isinstance(level, JobSettings) else "timeout")
    if "duration" in events and limit and (level.expected_duration or 0) >= limit:
        report.error(
            Code.SILENT_ALERT,
            "the run times out first, so the `duration` alert never fires",
            *path,
            "expected_duration",
        )
    if "backlog" in events and not any(metric.startswith("STREAMING") for metric in level.health_rules()):
        report.error(
            Code.SILENT_ALERT,
            "a `backlog` alert never fires without `max_backlog`, such as `{seconds: 10m}`",
            *path,
            "notify",
            "backlog",
        )


def _told_of_failure(level: Alerts) -> set[str]:
    failure = level.notify and level.notify.failure
    return {*failure.email, *failure.destinations} if failure else set()
