"""The `layers` layout: a job for each solve order, whose loads are chained in lanes."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise

from generator.plan.batches import Batch
from generator.plan.cuts import anchor, cut
from generator.plan.inputs import Slot, Work
from generator.plan.schedule import JobPlan, lanes_of


def layer_parts(batch: Batch) -> Iterator[tuple[str, int, Sequence[Work]]]:
    """Each job's key, solve order and loads."""
    for order, layer in batch.layers().items():
        for number, part in enumerate(_split(layer, batch.rules.max_tasks), 1):
            yield f"{batch.rules.name}_{order}" + (f"_{number}" if number > 1 else ""), order, part


def _split(layer: Sequence[Work], most: int) -> list[Sequence[Work]]:
    return cut(layer, most, lambda at: anchor(layer[at].name), shortest=max(1, most // 4))


def plan_layers(batch: Batch, slots: Mapping[str, Slot] | None, seconds: Mapping[str, float]) -> list[JobPlan]:
    """`slots` is None for a batch that was never tuned."""
    jobs = []
    for key, order, loads in layer_parts(batch):
        if slots is None or batch.rules.threads is None:
            threads = threads_by_name(loads, batch.rules.threads)
        else:
            kept = {load.name: slot.lane for load in loads if (slot := slots.get(load.name)) and slot.layer == order}
            threads = threads_by_time(loads, batch.rules.threads, seconds, kept)
        jobs.append(chained(key, loads, threads))
    return jobs


def chained(key: str, loads: Sequence[Work], threads: Mapping[str, int]) -> JobPlan:
    lanes = lanes_of((load.name for load in loads), threads)
    previous = {later: (earlier,) for lane in lanes for earlier, later in pairwise(lane)}
    return JobPlan(key, {load.name: previous.get(load.name, ()) for load in loads}, lanes, threads)


def threads_by_name(loads: Sequence[Work], count: int | None) -> dict[str, int]:
    """Contiguous runs, the longer first: a new load moves a few edges, where round-robin would move them all.

    >>> threads_by_name([Work(name, "batch") for name in "abcde"], 2)
    {'a': 1, 'b': 1, 'c': 1, 'd': 2, 'e': 2}
    """
    threads = {load.name: load.thread for load in loads if load.thread}
    if count is not None:
        free = [load.name for load in loads if not load.thread and not load.own_thread]
        size, longer = divmod(len(free), count)
        runs = (run + 1 for run in range(min(count, len(free))) for _ in range(size + (run < longer)))
        threads.update(zip(free, runs, strict=True))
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
        if (thread := load.thread or kept.get(load.name)) and thread <= count:
            threads[load.name] = thread
        else:
            free.append(load.name)
    busy = dict.fromkeys(range(1, min(count, len(loads)) + 1), 0.0)
    for name, thread in threads.items():
        busy[thread] = busy.get(thread, 0) + seconds[name]
    for name in sorted(free, key=lambda name: -seconds[name]):
        threads[name] = min(busy, key=busy.__getitem__)
        busy[threads[name]] += seconds[name]
    return threads
