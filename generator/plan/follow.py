"""Lines a flat batch up as its tuning says, and fits in whatever has changed since."""

from collections import deque
from collections.abc import Mapping, Sequence
from heapq import heapify, heappop, heappush
from math import inf

from generator.plan.inputs import Slot
from generator.plan.network import ANY_THREAD, NO_THREAD, Lineup, Network, longest_chains, remaining

Rank = tuple[float, str]


def follow(network: Network, slots: Mapping[str, Slot], max_tasks: int) -> list[Lineup]:
    """Loads whose slot still holds keep their order and lane. A lineup for each job."""
    ranks, kept = _ranks(network, slots)
    order = _in_order(network, ranks)
    threads = list(network.pins)
    for step, slot in kept.items():
        if threads[step] == ANY_THREAD and slot.lane and slot.lane <= network.threads:
            threads[step] = slot.lane
    if ANY_THREAD in threads:
        threads = _with_lanes(network, order, threads)
    return [Lineup(part, threads) for part in _parts(network, order, kept, max_tasks)]


def _ranks(network: Network, slots: Mapping[str, Slot]) -> tuple[list[Rank], dict[int, Slot]]:
    """Where each step belongs in the order, and the slots that hold.

    A slot no longer holds when a load that was planned earlier now needs it. Such a load, like a new one, goes just
    in time for what needs it. A new load that nothing planned needs goes last, where it moves no edge.
    """
    count = len(network.names)
    chains = longest_chains(network, network.seconds)
    ranks: list[Rank] = [(inf, "")] * count
    before: list[Rank] = [(inf, "")] * count  # the first kept load that needs the step, directly or not
    due = [inf] * count
    kept = {}
    for step in reversed(range(count)):
        name = network.names[step]
        slot = slots.get(name)
        if slot and slot.start is not None and (slot.start, name) < before[step]:
            kept[step] = slot
            ranks[step] = before[step] = (slot.start, name)
        else:
            ranks[step] = (due[step] - network.seconds[step], "")
        for need in network.needs[step]:
            before[need] = min(before[need], before[step])
            due[need] = min(due[need], ranks[step][0])
    last = max((rank[0] for rank in ranks if rank[0] < inf), default=0.0) + max(chains) + 1
    return [rank if rank[0] < inf else (last - chain, "") for rank, chain in zip(ranks, chains, strict=True)], kept


def _in_order(network: Network, ranks: Sequence[Rank]) -> list[int]:
    missing = [len(needs) for needs in network.needs]
    ready = [(ranks[step], step) for step, count in enumerate(missing) if not count]
    heapify(ready)
    order = []
    while ready:
        order.append(heappop(ready)[1])
        for step in network.feeds[order[-1]]:
            missing[step] -= 1
            if not missing[step]:
                heappush(ready, (ranks[step], step))
    return order


def _with_lanes(network: Network, order: Sequence[int], given: Sequence[int]) -> list[int]:
    """Gives each load without a lane the one where it puts off the end of the batch least."""
    threads = [max(thread, NO_THREAD) for thread in given]
    left = remaining(network, Lineup(order, threads))
    queued: dict[int, deque[float]] = {thread: deque() for thread in range(network.threads + 1)}
    for step in order:
        queued[threads[step]].append(left[step])
    free = [0.0] * (network.threads + 1)
    ends = [0.0] * len(threads)
    for step in order:
        needs, seconds = network.needs[step], network.seconds[step]
        ready = max((ends[need] for need in needs), default=0.0)
        queued[threads[step]].popleft()
        if given[step] == ANY_THREAD:
            beside = {threads[need] for need in needs} - {NO_THREAD}
            # Behind one of its needs, the lane edge is an edge that it has anyway. That keeps a wide join to few edges.
            lanes = beside if len(beside) > 2 else range(1, network.threads + 1)
            threads[step] = min(
                (
                    max(ready, free[lane]) + max(left[step], seconds + (queued[lane][0] if queued[lane] else 0)),
                    lane not in beside,
                    lane,
                )
                for lane in lanes
            )[-1]
        ends[step] = max(ready, free[threads[step]]) + seconds
        if threads[step]:
            free[threads[step]] = ends[step]
    return threads


def _parts(network: Network, order: Sequence[int], kept: Mapping[int, Slot], max_tasks: int) -> list[Sequence[int]]:
    """Cuts where the tuning did. A part that has grown too long spills into the next."""
    if sum(map(bool, network.names)) <= max_tasks:
        return [order]
    parts: list[list[int]] = [[]]
    held = 0
    number = min((slot.part for slot in kept.values()), default=1)
    for step in order:
        if network.names[step]:
            planned = kept[step].part if step in kept else number
            if held == max_tasks or (held and planned > number):
                parts.append([])
                held, number = 0, max(number + 1, planned)
            held += 1
        parts[-1].append(step)
    return list(parts)
