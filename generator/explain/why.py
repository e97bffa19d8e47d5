"""`gen why`: what a load waits for, and for which reason."""

from collections.abc import Iterator
from typing import Any, Literal, NamedTuple

from generator.explain.forecast import Forecast
from generator.plan.schedule import JobPlan
from generator.runs.wording import clock, columns, counted, some


class Wait(NamedTuple):
    reason: Literal["data", "thread", "layer", "batch"]
    #: A load, a job or a batch.
    waits_for: str
    because: str
    #: When that ends, in seconds from the start of a run of all batches.
    ends: float


def explain(forecast: Forecast, name: str) -> dict[str, Any]:
    """Plain data, which is also the JSON form."""
    batch = forecast.loads[name].batch
    run = next(run for run in forecast.runs[batch] if name in run.ends)
    job = run.job
    seconds = forecast.durations.seconds[name]
    waits = [
        *_data(forecast, name),
        *_in_job(forecast, name, job),
        *_jobs(forecast, name, job),
        *_batches(forecast, name),
    ]
    return {
        "load": name,
        "batch": batch,
        "job": job.key,
        "solve_order": forecast.batches[batch].solve_orders[name],
        "thread": job.threads.get(name),
        "start_seconds": round(forecast.ends[name] - seconds, 3),
        "cluster_wait_seconds": 0 if job.waits_for[name] else run.ready - run.start,
        "seconds": seconds,
        "basis": forecast.durations.basis[name],
        "waits": [wait._asdict() for wait in waits],
        "needed_by": sorted(load.name for load in forecast.loads.values() if name in load.needs),
    }


def _data(forecast: Forecast, name: str) -> Iterator[Wait]:
    places = forecast.compiled.warehouse.loads[name].needs
    for need in sorted(places):
        yield Wait("data", need, f"{_edge_cause(forecast, need, name)} ({places[need]})", forecast.ends[need])


def _edge_cause(forecast: Forecast, need: str, name: str) -> str:
    if any(listed.load == need for listed in forecast.compiled.warehouse.loads[name].settings.depends_on):
        return "it is in `depends_on`"
    return f"it reads {table}" if (table := forecast.table(need)) else "it names that load"


def _in_job(forecast: Forecast, name: str, job: JobPlan) -> Iterator[Wait]:
    load, batch = forecast.loads[name], forecast.batches[forecast.loads[name].batch]
    lane = next(lane for lane in job.lanes if name in lane)
    ahead = lane[: lane.index(name)]
    if ahead:
        how = "pinned" if load.thread else "tuned" if load.batch in forecast.tuning.batches else "given by name"
        because = f"it is number {len(ahead) + 1:,} on thread {job.threads[name]} ({how})"
        yield Wait("thread", ahead[-1], because, forecast.ends[ahead[-1]])
    for other in job.waits_for[name]:
        if other not in load.needs and other not in ahead:
            if load.solve_order:
                because = f"a lower solve order than the {load.solve_order} that it is pinned to"
            else:
                because = f"a pin keeps solve order {batch.solve_orders[other]} ahead of its {batch.solve_orders[name]}"
            yield Wait("layer", other, because, forecast.ends[other])


def _jobs(forecast: Forecast, name: str, job: JobPlan) -> Iterator[Wait]:
    load, batch = forecast.loads[name], forecast.batches[forecast.loads[name].batch]
    jobs = forecast.plan.batches[load.batch].jobs
    if job is jobs[0]:
        return
    before, order = jobs[jobs.index(job) - 1], batch.solve_orders[name]
    last = max(before.waits_for, key=forecast.ends.__getitem__)
    if batch.rules.layout == "flat" or batch.solve_orders[last] == order:
        cause = f"a job holds at most {batch.rules.max_tasks:,} loads"
    elif load.solve_order:
        cause = f"its solve order is pinned to {order}"
    else:
        cause = f"needing {max(batch.needs(name), key=batch.solve_orders.__getitem__)} gives it solve order {order}"
    because = f"{cause}; that job has {counted(len(before.waits_for), 'load')}, and {last} ends last"
    yield Wait("layer", before.key, because, forecast.ends[last])


def _batches(forecast: Forecast, name: str) -> Iterator[Wait]:
    own = forecast.loads[name].batch
    for earlier in forecast.plan.batches[own].after:
        load, need = next(
            (load, need)
            for load in [name, *forecast.batches[own].loads]
            for need in sorted(forecast.loads[load].needs)
            if forecast.loads[need].batch == earlier
        )
        because = f"in a workflow with both, all of {own} waits, since {'it' if load == name else load} needs {need}"
        yield Wait("batch", earlier, because, forecast.runs[earlier][-1].end)


def why_text(answer: dict[str, Any]) -> str:
    thread = f"thread {answer['thread']}" if answer["thread"] else "a lane of its own"
    lines = [
        "{load}: batch {batch}, job {job}, solve order {solve_order}, ".format_map(answer) + thread,
        f"In a run of all batches it starts after about {clock(answer['start_seconds'])}, "
        f"and takes {clock(answer['seconds'])} ({answer['basis']}).",
        "",
    ]
    if waits := answer["waits"]:
        latest = max(wait["ends"] for wait in waits)
        rows = [
            (wait["reason"], wait["waits_for"], clock(wait["ends"]) + " *" * (wait["ends"] == latest), wait["because"])
            for wait in waits
        ]
        lines += [
            *columns([("Reason", "Waits for", "Ends", "Because"), *rows]),
            "",
            "* ends last, so it sets the start.",
        ]
    else:
        lines.append("It waits for no other load.")
    if answer["cluster_wait_seconds"]:
        lines.append(f"Its job's cluster then takes {clock(answer['cluster_wait_seconds'])} to start.")
    return "\n".join([*lines, f"Needed by: {some(answer['needed_by'], 12) or 'nothing'}"])
