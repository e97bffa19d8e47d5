"""The `layers` layout: a job for each solve order, whose loads are chained in lanes."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise

from generator.plan.batches import OrderedBatch
from generator.plan.cuts import anchor, cut
from generator.plan.inputs import Slot, Work
from generator.plan.schedule import JobPlan, lanes_of


def layer_parts(batch: OrderedBatch) -> Iterator[tuple[str, int, Sequence[Work]]]:
    """Each job's key, solve order and loads."""
    for order, layer in batch.layers().items():
        for number, part in enumerate(_split(layer, batch.rules.max_tasks), 1):
            # The first part has no number, so the job keeps its key and its history when the layer outgrows it.
            key = f"{batch.rules.name}_{order}"
            if number > 1:
                key += f"_{number}"
            yield key, order, part


def _split(layer: Sequence[Work], most: int) -> list[Sequence[Work]]:
    return cut(layer, most, lambda at: anchor(layer[at].name), shortest=max(1, most // 4))


def plan_layers(batch: OrderedBatch, slots: Mapping[str, Slot] | None, seconds: Mapping[str, float]) -> list[JobPlan]:
    """`slots` is None for a batch that was never tuned."""
    jobs = []
    for key, order, loads in layer_parts(batch):
        if slots is None or batch.rules.threads is None:
            threads = threads_by_name(loads, batch.rules.threads)
        else:
            threads = threads_by_time(loads, batch.rules.threads, seconds, _kept_lanes(loads, slots, order))
        jobs.append(chained(key, loads, threads))
    return jobs


def _kept_lanes(loads: Sequence[Work], slots: Mapping[str, Slot], order: int) -> dict[str, int | None]:
    """A tuned lane holds while its load stays in the layer that it was planned for."""
    kept = {}
    for load in loads:
        slot = slots.get(load.name)
        if slot and slot.layer == order:
            kept[load.name] = slot.lane
    return kept


def chained(key: str, loads: Sequence[Work], threads: Mapping[str, int]) -> JobPlan:
    """The job in which each load waits for the one before it on its lane."""
    names = [load.name for load in loads]
    lanes = lanes_of(names, threads)
    waits_for: dict[str, tuple[str, ...]] = dict.fromkeys(names, ())
    for lane in lanes:
        for earlier, later in pairwise(lane):
            waits_for[later] = (earlier,)
    return JobPlan(key, waits_for, lanes, threads)


def threads_by_name(loads: Sequence[Work], count: int | None) -> dict[str, int]:
    """Contiguous runs, the longer first: a new load moves a few edges, where round-robin would move them all.

    >>> threads_by_name([Work(name, "batch") for name in "abcde"], 2)
    {'a': 1, 'b': 1, 'c': 1, 'd': 2, 'e': 2}
    """
    threads = {load.name: load.thread for load in loads if load.thread}
    if count is None:
        return threads
    free = [load.name for load in loads if not load.thread and not load.own_thread]
    size, longer_runs = divmod(len(free), count)
    start = 0
    for thread in range(1, min(count, len(free)) + 1):
        end = start + size
        if thread <= longer_runs:
            end += 1
        threads.update(dict.fromkeys(free[start:end], thread))
        start = end
    return threads


def threads_by_time(
    loads: Sequence[Work], count: int, seconds: Mapping[str, float], kept: Mapping[str, int | None]
) -> dict[str, int]:
    """Pinned and kept loads stay; the others join the lightest lane, longest first."""
    threads = {}
    free = []
    for load in loads:
        if load.own_thread:
            continue
        thread = load.thread or kept.get(load.name)
        if thread and thread <= count:
            threads[load.name] = thread
        else:
            free.append(load.name)
    busy = dict.fromkeys(range(1, min(count, len(loads)) + 1), 0.0)
    for name, thread in threads.items():
        busy[thread] = busy.get(thread, 0) + seconds[name]
    for name in sorted(free, key=lambda name: -seconds[name]):
        lightest = min(busy, key=busy.__getitem__)
        threads[name] = lightest
        busy[lightest] += seconds[name]
    return threads
