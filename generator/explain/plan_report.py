"""`gen plan`: each batch's schedule, how near it is to the limit, and what other settings would give."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import asdict, replace
from itertools import accumulate
from typing import Any

from generator.explain.forecast import Forecast, estimated_target
from generator.plan.batches import OrderedBatch
from generator.plan.estimate import estimate, job_runs
from generator.plan.inputs import BatchRules, Layout
from generator.plan.planner import plan_batch
from generator.plan.schedule import JobPlan
from generator.plan.timeline import lower_bound
from generator.plan.tune import best_jobs
from generator.runs.wording import clock, columns, counted, some

_LAYOUTS: tuple[Layout, ...] = ("layers", "flat")
#: The characters that a list of loads may take before the rest is left out.
_ROOM = 90


def plan_report(forecast: Forecast, batches: Sequence[str]) -> dict[str, Any]:
    """Plain data, which is also the JSON form."""
    project = forecast.project
    return {
        "target": estimated_target(project),
        "guess_seconds": forecast.durations.guess,
        "cluster_start_seconds": project.cluster_start,
        "batches": [_batch(forecast, forecast.batches[name]) for name in batches],
        "workflows": [
            {"name": name, "seconds": max(forecast.batch_ends(workflow.batches).values(), default=0.0)}
            for name, workflow in sorted(project.workflows.items())
        ],
    }


def _batch(forecast: Forecast, batch: OrderedBatch) -> dict[str, Any]:
    name, seconds = batch.rules.name, forecast.durations.seconds
    planned, bound = forecast.plan.batches[name], lower_bound(batch, seconds)
    tuned = forecast.tuning.batches.get(name)
    known = Counter(forecast.durations.basis[load] for load in batch.loads)
    return {
        "name": name,
        "layout": batch.rules.layout,
        "threads": batch.rules.threads,
        "after": planned.after,
        "loads": len(batch.loads),
        "tuning": "none" if tuned is None else "followed" if tuned.fits(batch.rules) else "outdated",
        "untuned_loads": sorted(batch.loads.keys() - tuned.slots.keys()) if tuned else [],
        "durations": {basis: known[basis] for basis in ("measured", "declared", "guessed")},
        **asdict(forecast.estimate(name)),
        "lower_bound_seconds": bound.seconds,
        "critical_path_seconds": bound.critical_seconds,
        "critical_path": bound.critical_path,
        "jobs": [
            {"key": run.job.key, "seconds": run.end - run.start, "lanes": _lanes(run.job)}
            for run in job_runs(planned.jobs, seconds, forecast.clusters)
        ],
        "options": [_option(forecast, replace(batch, rules=rules)) for rules in _other_rules(forecast, batch)],
    }


def _lanes(job: JobPlan) -> list[dict[str, Any]]:
    return [{"thread": job.threads.get(lane[0]), "loads": lane} for lane in job.lanes]


def _other_rules(forecast: Forecast, batch: OrderedBatch) -> Iterator[BatchRules]:
    """The present rules among others that would build: both layouts, at half, twice and four times the threads."""
    rules = batch.rules
    if any(forecast.compiled.warehouse.loads[load].in_one_job for load in batch.loads):
        yield rules
        return
    counts: list[int | None] = [4, 8, 16, None]
    if rules.threads:
        counts = [*sorted({max(1, rules.threads // 2), rules.threads, rules.threads * 2, rules.threads * 4})]
    pinned = max(load.thread or 1 for load in batch.loads.values())
    for layout in _LAYOUTS[:1] if forecast.project.continues(rules.name) else _LAYOUTS:
        for threads in counts:
            # More than a thread for each load is no other option.
            if threads in (rules.threads, None) or (threads and pinned <= threads < 2 * len(batch.loads)):
                yield rules._replace(layout=layout, threads=threads)


def _option(forecast: Forecast, batch: OrderedBatch) -> dict[str, Any]:
    seconds = forecast.durations.seconds
    jobs = plan_batch(batch, forecast.tuning.batches.get(batch.rules.name), seconds).jobs
    built = estimate(jobs, seconds, forecast.clusters)
    tuned = estimate(best_jobs(batch, jobs, seconds, tries=0), seconds, forecast.clusters)
    return {
        "layout": batch.rules.layout,
        "threads": batch.rules.threads,
        **asdict(built),
        "tuned_seconds": min(tuned.seconds, built.seconds),
    }


def plan_text(report: dict[str, Any], full: bool) -> str:
    lines = []
    for batch in report["batches"]:
        lines += [*_heading(batch), *_jobs(batch, None if full else _ROOM), ""]
        lines += [*columns(_figures(batch, report, None if full else _ROOM)), "", *columns(_options(batch)), ""]
    lines += [f"Workflow {one['name']}: about {clock(one['seconds'])}" for one in report["workflows"]]
    lines.append(f"Estimates assume the compute of the target {report['target']}.")
    if any(batch["durations"]["guessed"] for batch in report["batches"]):
        lines.append("Figures that rest on guessed times show proportions at best. `gen tune` records measured ones.")
    return "\n".join(lines)


def _heading(batch: dict[str, Any]) -> Iterator[str]:
    threads = counted(batch["threads"], "thread") if batch["threads"] else "unlimited threads"
    tuning = {"none": "not tuned", "followed": "tuned", "outdated": "tuned for other settings (run `gen tune`)"}
    facts = [counted(batch["loads"], "load"), batch["layout"], threads, tuning[batch["tuning"]]]
    if batch["untuned_loads"]:
        facts.append(f"{len(batch['untuned_loads']):,} new since")
    yield f"Batch {batch['name']}: {', '.join(facts)}" + (
        f"; after {some(batch['after'], None)}" * bool(batch["after"])
    )


def _jobs(batch: dict[str, Any], room: int | None) -> Iterator[str]:
    for job in batch["jobs"]:
        count = sum(len(lane["loads"]) for lane in job["lanes"])
        yield f"  {job['key']}: {counted(count, 'load')}, {clock(job['seconds'])}"
        rows = [
            (f"thread {one['thread']}", _fitting(one["loads"], room, " > ")) for one in job["lanes"] if one["thread"]
        ]
        if alone := [lane["loads"][0] for lane in job["lanes"] if not lane["thread"]]:
            rows.append(("own lanes", _fitting(alone, room, ", ")))
        yield from columns(rows, indent=4)


def _fitting(names: Sequence[str], room: int | None, between: str) -> str:
    lengths = accumulate(len(name) + len(between) for name in names)
    return some(names, room and max(1, sum(length <= room for length in lengths)), between)


def _figures(batch: dict[str, Any], report: dict[str, Any], room: int | None) -> list[tuple[str, str]]:
    running = batch["seconds"] - batch["starting_seconds"]
    limit = "the critical path" if batch["lower_bound_seconds"] == batch["critical_path_seconds"] else "work / threads"
    known = [f"{count:,} {basis}" for basis, count in batch["durations"].items() if count]
    guess = f" (at {clock(report['guess_seconds'])} each)" if batch["durations"]["guessed"] else ""
    starts = "0 (serverless and existing clusters are taken to be ready)"
    if batch["cluster_starts"]:
        waited = f"{clock(batch['starting_seconds'])} of the wall time"
        starts = f"{batch['cluster_starts']} at {clock(report['cluster_start_seconds'])} each, {waited}"
    ratio = f"the loads take {running / batch['lower_bound_seconds']:.2f} times that"
    return [
        ("Wall time", f"about {clock(batch['seconds'])}" + (", from guessed times" if guess else "")),
        ("Lower bound", f"{clock(batch['lower_bound_seconds'])} ({limit}); {ratio}"),
        ("Critical path", f"{clock(batch['critical_path_seconds'])}: {_fitting(batch['critical_path'], room, ' > ')}"),
        ("Cluster starts", starts),
        ("Load times", ", ".join(known) + guess),
    ]


def _options(batch: dict[str, Any]) -> Iterator[tuple[str, ...]]:
    yield "Layout", "Threads", "Wall time", "If tuned", "Cluster starts", "Cluster hours"
    for option in batch["options"]:
        yield (
            option["layout"],
            str(option["threads"] or "unlimited"),
            clock(option["seconds"]),
            clock(option["tuned_seconds"]),
            str(option["cluster_starts"]),
            f"{option['cluster_hours']:.2f}" if option["cluster_starts"] else "-",
            "<- now" if all(option[key] == batch[key] for key in ("layout", "threads")) else "",
        )
