"""Writes planned jobs down as the slots of a tuning, from which a build plans exactly those jobs again."""

from collections.abc import Mapping, Sequence
from math import ceil

from generator.plan.batches import OrderedBatch
from generator.plan.durations import TICK
from generator.plan.inputs import Slot
from generator.plan.schedule import JobPlan


def slots_of(
    batch: OrderedBatch,
    jobs: Sequence[JobPlan],
    seconds: Mapping[str, float],
    measured: Mapping[str, float],
    kept: Mapping[str, Slot],
) -> dict[str, Slot]:
    """Starts follow `seconds`, which has guesses too. Only the `measured` times are written down."""
    slots = {}
    if batch.rules.layout == "layers":
        for job in jobs:
            for load in job.waits_for:
                if load in job.threads and batch.rules.threads:
                    slots[load] = Slot(measured.get(load), layer=batch.solve_orders[load], lane=job.threads[load])
                else:
                    slots[load] = Slot(measured.get(load))
        return slots

    floor = 0.0  # Every start of a part is above those of the part before.
    for part, job in enumerate(jobs, 1):
        starts = _starts(job, seconds, kept, floor)
        for load, start in starts.items():
            slots[load] = Slot(measured.get(load), part=part, lane=job.threads.get(load), start=start)
        floor = max(starts.values()) + TICK
    return slots


def _starts(job: JobPlan, seconds: Mapping[str, float], kept: Mapping[str, Slot], floor: float) -> dict[str, float]:
    """Starts that rise along every edge. Those of `kept` stay wherever they can, which keeps the file's diff small."""
    starts: dict[str, float] = {}
    for load, waits in job.waits_for.items():
        start = kept[load].start if load in kept else None
        if start is None:
            ends = [starts[other] + seconds[other] for other in waits]
            start = round(max(ends, default=ceil(floor)), 1)
        starts[load] = start

    # A new load may have landed behind a kept one that waits for it. Move the new one forward...
    for load, waits in reversed(list(job.waits_for.items())):
        for other in waits:
            starts[other] = min(starts[other], starts[load] - TICK)
    # ...and where that went below the floor, push it and what follows back.
    for load, waits in job.waits_for.items():
        start = max(floor, starts[load])
        for other in waits:
            start = max(start, starts[other] + TICK)
        starts[load] = round(start, 3)
    return starts
