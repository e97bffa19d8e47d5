"""Changes that lose history or data, or stop something without a failure to say so."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from generator.explain.differences import differences
from generator.explain.forecast import Forecast
from generator.jobs.fields import FAILURE
from generator.jobs.job import Job
from generator.model.project import Workflow

#: A kind, what it is about, and the message.
Found = Iterator[tuple[str, str, str]]


@dataclass(frozen=True)
class Danger:
    kind: str
    #: A job, load, workflow, batch or target.
    subject: str
    message: str


def find_dangers(before: Forecast, after: Forecast) -> list[Danger]:
    """A danger that several targets share is listed once."""
    targets: dict[tuple[str, str, str], list[str]] = {}
    for target in sorted(before.project.targets):
        for found in _in_target(before, after, target):
            targets.setdefault(found, []).append(target)
    return [
        *(Danger(kind, name, f"{text} (in {', '.join(where)})") for (kind, name, text), where in targets.items()),
        *(Danger(*found) for found in _in_loads(before, after)),
    ]


def _in_target(before: Forecast, after: Forecast, target: str) -> Found:
    orphaned = "the jobs deployed until now stay and keep their schedules, so destroy them first"
    if target not in after.project.targets:
        yield "target_removed", target, f"a target is removed; {orphaned}"
        return
    for one in differences(_home(before, target), _home(after, target)):
        yield "deployment_moved", target, f"{one}; {orphaned}"
    for one in differences(_namespace(before, target), _namespace(after, target)):
        yield "tables_moved", target, f"{one}; loads start again on empty tables"
    old, new = before.jobs[target], after.jobs[target]
    for key, job in old.items():
        if key not in new:
            yield "job_deleted", key, f"deploy will delete the job `{key}` and its run history"
        elif _alerts_on_failure(job) and not _alerts_on_failure(new[key]):
            yield "alert_removed", key, f"nobody is told any more when the job `{key}` fails"
    yield from _in_workflows(before, after, target)


def _in_workflows(before: Forecast, after: Forecast, target: str) -> Found:
    old, new = _scheduled(before, target), _scheduled(after, target)
    still_run = {batch for batches in new.values() for batch in batches}
    for name, batches in old.items():
        if name not in after.jobs[target]:
            continue
        if name not in new:
            yield "schedule_stopped", name, f"the workflow `{name}` no longer starts by itself"
            continue
        for batch in batches:
            if batch not in still_run and batch in after.jobs[target]:
                yield "schedule_stopped", batch, f"no scheduled workflow runs the batch `{batch}` any more"
    earlier, later = (side.compiled.warehouse.metadata.variants[target].project.workflows for side in (before, after))
    for name in sorted(earlier.keys() & later.keys()):
        for one in differences(_clock(earlier[name]), _clock(later[name])):
            yield "dt_changed", name, f"`{name}`: {one}; `dt` will name other deliveries than it did"


def _in_loads(before: Forecast, after: Forecast) -> Found:
    written = {after.table(name) for name in after.loads}
    for name, load in before.compiled.warehouse.loads.items():
        table = before.table(name)
        if table and table not in written:
            cause = f"now writes {after.table(name) or 'no table'}" if name in after.loads else "is removed or disabled"
            yield "table_abandoned", name, f"`{name}` {cause}; {table} keeps its rows, and goes stale"
        elif name in after.loads:
            for one in differences(load.program.identity, after.compiled.warehouse.loads[name].program.identity):
                yield "identity_changed", name, f"`{name}`: {one}; the rows already stored were written the old way"


def _home(forecast: Forecast, target: str) -> dict[str, Any]:
    settings = forecast.project.targets[target]
    where = {"host": settings.host, "root_path": settings.root_path, "mode": forecast.project.mode(target)}
    return {"project": forecast.project.project, **where}


def _namespace(forecast: Forecast, target: str) -> dict[str, str]:
    return {
        "catalog": forecast.project.catalog(target),
        "schema_prefix": forecast.project.targets[target].schema_prefix,
    }


def _clock(workflow: Workflow) -> dict[str, str]:
    grain = workflow.grain or "day"
    return {"grain": grain, "time_zone": workflow.schedule.time_zone if workflow.schedule and grain == "day" else "UTC"}


def _alerts_on_failure(job: Job) -> bool:
    return any(job.listeners(FAILURE))


def _scheduled(forecast: Forecast, target: str) -> dict[str, tuple[str, ...]]:
    """The batches of each workflow that starts by itself."""
    return {
        name: batches
        for name, batches in forecast.compiled.warehouse.workflows_in(target).items()
        if forecast.jobs[target][name].starts_by_itself
    }
