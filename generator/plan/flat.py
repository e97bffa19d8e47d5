"""The `flat` layout: one job whose loads wait only for their needs and their thread."""

from collections.abc import Mapping, Sequence
from itertools import accumulate, groupby
from math import ceil

from generator.plan.batches import Batch
from generator.plan.cuts import anchor, cut
from generator.plan.dispatch import dispatch
from generator.plan.follow import follow
from generator.plan.inputs import Slot
from generator.plan.layers import threads_by_name
from generator.plan.network import NO_THREAD, Lineup, Network, finishes, longest_chains, network_of, remaining
from generator.plan.schedule import JobPlan, lanes_of
from generator.plan.search import search

#: How full the parts of a split batch are planned, where that takes no more of them. The rest is room for new loads.
FILL = 0.95


def plan_flat(batch: Batch, slots: Mapping[str, Slot] | None, seconds: Mapping[str, float]) -> list[JobPlan]:
    """`slots` is None for a batch that was never tuned."""
    network = network_of(batch, seconds)
    if slots is None:
        parts = _by_name(batch, network)
    elif 2 * sum(name in slots for name in batch.loads) >= len(batch.loads):
        parts = follow(network, slots, batch.rules.max_tasks)
    else:  # too little of the tuning is left to build on
        parts = by_time(network, batch.rules.max_tasks, tries=0)
    return flat_jobs(batch, network, parts)


def by_time(network: Network, max_tasks: int, tries: int) -> list[Lineup]:
    """Longest chain first, cut where that costs least, and then each part searched for better lanes."""
    forward = _longest_first(network)
    ends = finishes(network, forward, network.seconds)
    splits = [_split(network, forward.order, ends, max_tasks)]
    if len(splits[0]) > 1:
        # With many threads it is cheaper to start each load as late as it may, which keeps long chains in one job.
        left = remaining(network, dispatch(network, ends, backward=True))
        order = sorted(range(len(left)), key=lambda step: -left[step])
        late = [time - rest for time, rest in zip(network.seconds, left, strict=True)]
        splits.append(_split(network, order, late, max_tasks))
        splits.sort(key=lambda split: sum(_quick_time(network.only(steps)) for steps in split))
    parts = []
    threads = [NO_THREAD] * len(network.names)
    for steps in splits[0]:
        part = network.only(steps)
        found = search(part, _longest_first(part), tries)
        for step, thread in zip(steps, found.threads, strict=True):
            threads[step] = thread
        parts.append(Lineup([steps[at] for at in found.order], threads))
    return parts


def _longest_first(network: Network) -> Lineup:
    return dispatch(network, longest_chains(network, network.seconds))


def _quick_time(network: Network) -> float:
    return max(finishes(network, _longest_first(network), network.seconds))


def _split(network: Network, order: Sequence[int], ends: Sequence[float], max_tasks: int) -> list[Sequence[int]]:
    """Cuts steps that are in the order of their starts. A cut costs the wait for what is still under way."""
    places = [at for at, step in enumerate(order) if network.names[step]]
    loads = [order[at] for at in places]
    latest = list(accumulate((ends[step] for step in loads), max))

    def wait(at: int) -> float:
        return latest[at - 1] - (ends[loads[at]] - network.seconds[loads[at]])

    even = ceil(len(loads) / ceil(len(loads) / max_tasks))
    return [order[part[0] : part[-1] + 1] for part in cut(places, max(even, int(max_tasks * FILL)), wait)]


def _by_name(batch: Batch, network: Network) -> list[Lineup]:
    """The lanes of the layers, joined end to end. It looks at no time, so a small change to the model stays small."""
    names = network.names
    loads = [step for step, name in enumerate(names) if name]

    def cost(at: int) -> float:
        before, after = names[loads[at - 1]], names[loads[at]]
        return anchor(after) + (batch.solve_orders[before] == batch.solve_orders[after])

    parts = cut(loads, batch.rules.max_tasks, cost)
    threads: dict[str, int] = {}
    for part in parts:
        for _, layer in groupby((names[step] for step in part), key=batch.solve_orders.__getitem__):
            threads |= threads_by_name([batch.loads[name] for name in layer], batch.rules.threads)
    by_step = [threads.get(name, NO_THREAD) for name in names]
    return [Lineup(range(part[0], part[-1] + 1), by_step) for part in parts]


def flat_jobs(batch: Batch, network: Network, parts: Sequence[Lineup]) -> list[JobPlan]:
    name = batch.rules.name
    return [
        _job(name if len(parts) == 1 else f"{name}_{number}", batch, network, part)
        for number, part in enumerate(parts, 1)
    ]


def _job(key: str, batch: Batch, network: Network, lineup: Lineup) -> JobPlan:
    """Joins needs and lane edges, and drops each edge that others imply."""
    place = {step: at for at, step in enumerate(lineup.order)}
    names = [network.names[step] for step in lineup.order]
    direct: list[list[int]] = []  # by place: the loads that it waits for
    above: list[int] = []  # by place: a bit for everything that ends before it starts
    last_on: dict[int, int] = {}
    waits_for = {}
    for at, step in enumerate(lineup.order):
        candidates = set()
        for need in network.needs[step]:
            if need in place:
                candidates.update([place[need]] if network.names[need] else direct[place[need]])
        if thread := lineup.threads[step]:
            if thread in last_on:
                candidates.add(last_on[thread])
            last_on[thread] = at
        kept, reached = [], 0
        for earlier in sorted(candidates, reverse=True):
            if not reached >> earlier & 1:
                kept.append(earlier)
                reached |= above[earlier] | 1 << earlier
        direct.append(kept)
        above.append(reached)
        if names[at]:
            waits = {names[earlier] for earlier in kept}
            if batch.rules.threads is None:  # `run_if` and outcomes look at direct edges, so none of them is spare
                waits.update(network.names[need] for need in network.needs[step] if need in place)
            waits_for[names[at]] = tuple(sorted(waits - {""}))
    threads = {network.names[step]: lineup.threads[step] for step in lineup.order if lineup.threads[step]}
    return JobPlan(key, waits_for, lanes_of(waits_for, threads), threads)
