"""Alerts that could never fire."""

from collections.abc import Sequence

from generator.analyze.warehouse import Warehouse
from generator.diagnostics.codes import Code
from generator.diagnostics.problems import KeyPath
from generator.diagnostics.report import Report
from generator.model.alerts import Alerts, Notify
from generator.model.inherited import JobSettings


def check_silent_alerts(warehouse: Warehouse, target: str, report: Report) -> None:
    project, loads = warehouse.metadata.variants[target]
    for name, workflow in project.workflows.items():
        _check_thresholds(workflow, ("workflows", name), report)
    for batch, names in warehouse.batches.items():
        _check_thresholds(project.batches[batch], ("batches", batch), report)
        for name in names:
            _check_thresholds(loads[name], ("loads", name), report)
    if project.defaults.notify:
        _check_defaults(project.defaults.notify, [loads[name] for name in warehouse.loads], report)


def _check_defaults(notify: Notify, loads: Sequence[Alerts], report: Report) -> None:
    for event, threshold in (("duration", "expected_duration"), ("backlog", "max_backlog")):
        if event in notify.events() and not any(getattr(load, threshold) for load in loads):
            message = f"a `{event}` alert in `defaults` fires for loads that have `{threshold}`, and none has"
            report.error(Code.SILENT_ALERT, message, "defaults", "notify", event)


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
