"""Holds fields in the Jobs API's own terms to the same rules as our settings."""

from collections.abc import Mapping
from typing import Any

from generator.analyze.binding import working_task
from generator.analyze.warehouse import Warehouse
from generator.check.compute import Faults, cluster_faults, literal_secrets, project_script, script_faults
from generator.diagnostics.codes import Code
from generator.diagnostics.report import Report
from generator.jobs.references import dynamic_values_in, has_bundle_reference
from generator.model import limits
from generator.model.alerts import EVENTS, Alerts
from generator.model.compute import Compute
from generator.model.project import Project, Workflow

#: Where a setting of ours does the same, and also sees to what must follow from it.
_OURS_INSTEAD = {
    "disabled": "`enabled: false`, which relinks the lane",
    "libraries": "`libraries`, which fits them to the compute",
}


def check_raw_fields(warehouse: Warehouse, target: str, report: Report) -> None:
    variant = warehouse.metadata.variants[target]
    project = variant.project
    for path, level in variant.levels():
        if level.raw_task:
            faults = [*_task_faults(level.raw_task, project, target), *_alert_faults(level.raw_task, level)]
            faults += [(f"use {_OURS_INSTEAD[key]}", (key,)) for key in _OURS_INSTEAD if level.raw_task.get(key)]
            for message, where in faults:
                report.error(Code.INVALID_API_FIELD, message, *path, "raw_task", *where)
    for name, load in warehouse.loads.items():
        if task := load.program.task:
            faults = [*_task_faults(task, project, target), *_alert_faults(task, variant.loads[name])]
            for message, where in faults:
                report.error(Code.INVALID_API_FIELD, message, "loads", name, "task", *where)
    jobs = {("defaults",): project.defaults} | {("batches", name): batch for name, batch in project.batches.items()}
    for path, owner in (jobs | {("workflows", name): workflow for name, workflow in project.workflows.items()}).items():
        for message, where in (*_job_faults(owner.raw_job, owner), *_alert_faults(owner.raw_job, owner)):
            report.error(Code.INVALID_API_FIELD, message, *path, "raw_job", *where)
    for extra in (extra for extra in warehouse.extras.resources if extra.type == "jobs"):
        tasks = [task for task in _part(extra.settings, "tasks", list) if isinstance(task, dict)]
        keys = [str(task.get("task_key")) for task in tasks]
        for other in (other for task in tasks for other in _part(task, "depends_on", list)):
            if (key := _part(other, "task_key", str)) not in keys:
                report.unknown(Code.UNKNOWN_TASK, "task", key, keys, extra.place, f"the job `{extra.key}` waits for it")


def _part(fields: Any, key: str, kind: type = dict) -> Any:
    """Empty where it is missing, or a bundle variable."""
    value = fields.get(key) if isinstance(fields, Mapping) else None
    return value if isinstance(value, kind) else kind()


def _task_faults(task: Mapping[str, Any], project: Project, target: str) -> Faults:
    if cluster := _part(working_task(task), "new_cluster"):
        faults = [*cluster_faults(cluster), *literal_secrets(cluster, project, target)]
        for index, script in enumerate(_part(cluster, "init_scripts", list)):
            messages = [*script_faults(script, Compute.model_construct(cluster=cluster))]
            if project_script(script):
                messages.append("a project's init script ships only with a cluster under `compute`")
            faults += [(message, ("init_scripts", index)) for message in messages]
        yield from ((message, ("new_cluster", *where)) for message, where in faults)
    if not 0 <= _part(_part(task, "for_each_task"), "concurrency", int) <= limits.MAX_FOR_EACH_CONCURRENCY:
        yield f"`concurrency` goes from 1 to {limits.MAX_FOR_EACH_CONCURRENCY}", ("for_each_task", "concurrency")
    for reference in dynamic_values_in(task):
        about_the_run = reference.name.startswith(("job.", "workspace.")) and not reference.parameter
        if about_the_run and not reference.describes_the_run and not has_bundle_reference(reference.name):
            yield f"Databricks knows no dynamic value `{reference}`", ()


def _job_faults(job: Mapping[str, Any], owner: object) -> Faults:
    if (
        not 1 <= (_part(job, "max_concurrent_runs", int) or 1) <= limits.MAX_CONCURRENT_RUNS
        or job.get("max_concurrent_runs") == 0
    ):
        yield f"`max_concurrent_runs` goes from 1 to {limits.MAX_CONCURRENT_RUNS:,}", ("max_concurrent_runs",)
    starts = {key for key in ("trigger", "triggers", "continuous") if key in job}
    ours = {key for key in ("schedule", "trigger") if isinstance(owner, Workflow) and getattr(owner, key)}
    if len(starts | ours) > 1:
        yield f"a job has one way to start, and this has {' and '.join(sorted(starts | ours))}", (min(starts),)


def _alert_faults(fields: Mapping[str, Any], owner: object) -> Faults:
    metrics = [_part(rule, "metric", str) for rule in _part(_part(fields, "health"), "rules", list)]
    metrics += owner.health_rules() if isinstance(owner, Alerts) else ()
    for channel in ("email_notifications", "webhook_notifications"):
        for event, recipients in _part(fields, channel).items():
            needed = {EVENTS["duration"]: "RUN_DURATION", EVENTS["backlog"]: "STREAMING"}.get(event)
            if needed and recipients and not any(metric.startswith(needed) for metric in metrics):
                yield "this alert never fires without its `health` rule", (channel, event)
            if (
                channel.startswith("webhook")
                and isinstance(recipients, list)
                and len(recipients) > limits.MAX_DESTINATIONS
            ):
                yield f"an event can have at most {limits.MAX_DESTINATIONS} destinations", (channel, event)
