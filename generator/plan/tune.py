"""Plans lanes from run times, and decides whether the new lanes are worth the diff."""

from collections.abc import Mapping, Sequence
from math import ceil
from typing import Literal, NamedTuple

from generator.plan.balance import balanced_threads
from generator.plan.batches import Batch, sort_into_batches
from generator.plan.durations import TICK, durations_of
from generator.plan.flat import by_time, flat_jobs
from generator.plan.inputs import BatchRules, BatchTuning, Slot, Tuning, Work
from generator.plan.layers import chained, layer_parts
from generator.plan.network import network_of
from generator.plan.planner import plan_batch
from generator.plan.schedule import JobPlan
from generator.plan.timeline import running_time

#: While lanes are kept, a recorded time is rewritten only when it is off by this share.
DRIFT = 0.1
#: The search's tries times the loads of the warehouse, which keeps its cost about the same at any size...
EFFORT = 400_000
#: ...within these tries for each batch.
TRIES = range(6, 2000)


class Verdict(NamedTuple):
    batch: str
    outcome: Literal["replanned", "kept", "no times"]
    #: The lanes that builds gave until now, and the best lanes found, both with the new times.
    current_seconds: float
    best_seconds: float
    #: Edges that the next build adds or removes.
    changed_edges: int

    @property
    def gain(self) -> float:
        return 1 - self.best_seconds / self.current_seconds


def retune(
    loads: Sequence[Work],
    rules: Sequence[BatchRules],
    tuning: Tuning,
    times: Mapping[str, float],
    min_gain: float = 0.05,
) -> tuple[Tuning, list[Verdict]]:
    """`times` are new measurements. Loads without one keep the time that the tuning has for them.

    Lanes that were tuned before give way only to lanes that are faster by the share `min_gain`.
    """
    recorded = tuning.measured()
    measured = recorded | {load: round(time, 3) for load, time in times.items()}
    old, new = durations_of(loads, recorded), durations_of(loads, measured)
    tries = min(max(EFFORT // max(1, len(loads)), TRIES.start), TRIES.stop)
    tuned, verdicts = {}, []
    for batch in sort_into_batches(loads, rules):
        name = batch.rules.name
        before = tuning.batches.get(name)
        current = plan_batch(batch, before, old.seconds).jobs
        now = running_time(current, new.seconds)
        if all(new.basis[load] == "guessed" for load in batch.loads):
            verdicts.append(Verdict(name, "no times", now, now, 0))
            if before and batch.loads:
                tuned[name] = before
            continue
        best = best_jobs(batch, current, new.seconds, tries)
        then = running_time(best, new.seconds)
        slots = before.slots if before and before.fits(batch.rules) else {}
        if now - then > now * (min_gain if slots else 0) + TICK / 2:
            verdicts.append(Verdict(name, "replanned", now, then, len(_edges(current) ^ _edges(best))))
            slots = _slots(batch, best, new.seconds, measured, {})
        else:
            verdicts.append(Verdict(name, "kept", now, then, 0))
            steady = {load: time for load, time in recorded.items() if abs(measured[load] - time) <= time * DRIFT}
            slots = _slots(batch, current, new.seconds, measured | steady, slots)
        tuned[name] = BatchTuning(batch.rules.layout, batch.rules.threads, slots)
    return Tuning(tuned), verdicts


def best_jobs(batch: Batch, current: Sequence[JobPlan], seconds: Mapping[str, float], tries: int) -> Sequence[JobPlan]:
    """The fastest lanes found. A layer that cannot be made faster stays as it is in `current`."""
    if batch.rules.layout == "flat":
        network = network_of(batch, seconds)
        return flat_jobs(batch, network, by_time(network, batch.rules.max_tasks, tries))
    if batch.rules.threads is None:
        return current
    jobs = []
    for job, (key, _, loads) in zip(current, layer_parts(batch), strict=True):
        rival = chained(key, loads, balanced_threads(loads, batch.rules.threads, seconds))
        jobs.append(rival if running_time([rival], seconds) < running_time([job], seconds) - TICK / 2 else job)
    return jobs


def _edges(jobs: Sequence[JobPlan]) -> set[tuple[str, str]]:
    return {(earlier, load) for job in jobs for load, waits in job.waits_for.items() for earlier in waits}


def _slots(
    batch: Batch,
    jobs: Sequence[JobPlan],
    seconds: Mapping[str, float],
    measured: Mapping[str, float],
    kept: Mapping[str, Slot],
) -> dict[str, Slot]:
    """Slots from which a build plans exactly these jobs."""
    if batch.rules.layout == "layers":
        return {
            load: Slot(measured.get(load), layer=batch.solve_orders[load], lane=job.threads[load])
            if load in job.threads and batch.rules.threads
            else Slot(measured.get(load))
            for job in jobs
            for load in job.waits_for
        }
    slots: dict[str, Slot] = {}
    floor = 0.0
    for part, job in enumerate(jobs, 1):
        starts = _starts(job, seconds, kept, floor)
        slots |= {load: Slot(measured.get(load), None, part, job.threads.get(load), at) for load, at in starts.items()}
        floor = max(starts.values()) + TICK
    return slots


def _starts(job: JobPlan, seconds: Mapping[str, float], kept: Mapping[str, Slot], floor: float) -> dict[str, float]:
    """Starts that rise along every edge. Those of `kept` stay wherever they can, which keeps the file's diff small."""
    starts: dict[str, float] = {}
    for load, waits in job.waits_for.items():
        start = kept[load].start if load in kept else None
        if start is None:
            start = round(max((starts[other] + seconds[other] for other in waits), default=ceil(floor)), 1)
        starts[load] = start
    for load, waits in reversed(list(job.waits_for.items())):
        for other in waits:
            starts[other] = min(starts[other], starts[load] - TICK)
    for load, waits in job.waits_for.items():
        starts[load] = round(max([floor, starts[load], *(starts[other] + TICK for other in waits)]), 3)
    return starts
