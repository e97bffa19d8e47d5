"""Lines a flat batch up as its tuning says, and fits in whatever has changed since."""

from collections import defaultdict, deque
from collections.abc import Iterable, Mapping, Sequence
from heapq import heapify, heappop, heappush
from math import inf

from generator.plan.inputs import Slot
from generator.plan.network import ANY_THREAD, GATE, NO_THREAD, Lineup, Network, longest_chains, remaining

#: Where a step belongs in the order: its planned start, and for ties the name of a load that kept its slot.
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
    ranks: list[Rank] = [(inf, "")] * count
    before: list[Rank] = [(inf, "")] * count  # the first kept load that needs the step, directly or not
    due = [inf] * count  # the first start among the steps that need it directly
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

    # What is never due goes after every planned start, the longest chain first.
    chains = longest_chains(network, network.seconds)
    last_start = max((start for start, _ in ranks if start < inf), default=0.0)
    horizon = last_start + max(chains) + 1
    for step, (start, _) in enumerate(ranks):
        if start == inf:
            ranks[step] = (horizon - chains[step], "")
    return ranks, kept


def _in_order(network: Network, ranks: Sequence[Rank]) -> list[int]:
    """By rank, as far as the needs allow."""
    missing = [len(needs) for needs in network.needs]
    ready = [(ranks[step], step) for step, count in enumerate(missing) if not count]
    heapify(ready)
    order = []
    while ready:
        _, done = heappop(ready)
        order.append(done)
        for step in network.feeds[done]:
            missing[step] -= 1
            if not missing[step]:
                heappush(ready, (ranks[step], step))
    return order


def _with_lanes(network: Network, order: Sequence[int], given: Sequence[int]) -> list[int]:
    """Gives each load without a lane the one where it puts off the end of the batch least."""
    threads = [NO_THREAD if thread == ANY_THREAD else thread for thread in given]
    left = remaining(network, Lineup(order, threads))
    # For each lane, the time that is left from the start of each load that it has yet to run.
    queued: dict[int, deque[float]] = defaultdict(deque)
    for step in order:
        queued[threads[step]].append(left[step])
    free_at = [0.0] * (network.threads + 1)
    ends = [0.0] * len(threads)

    def best_lane(step: int, ready: float) -> int:
        lanes_of_needs = {threads[need] for need in network.needs[step]} - {NO_THREAD}
        lanes: Iterable[int] = range(1, network.threads + 1)
        # Behind one of its needs, the lane edge is an edge that it has anyway. That keeps a wide join to few edges.
        if len(lanes_of_needs) > 2:
            lanes = lanes_of_needs
        choices = []
        for lane in lanes:
            rest_of_lane = queued[lane][0] if queued[lane] else 0
            batch_end = max(ready, free_at[lane]) + max(left[step], network.seconds[step] + rest_of_lane)
            adds_an_edge = lane not in lanes_of_needs
            choices.append((batch_end, adds_an_edge, lane))
        return min(choices)[-1]

    for step in order:
        ready = max(map(ends.__getitem__, network.needs[step]), default=0.0)
        queued[threads[step]].popleft()
        if given[step] == ANY_THREAD:
            threads[step] = best_lane(step, ready)
        ends[step] = max(ready, free_at[threads[step]]) + network.seconds[step]
        if threads[step]:
            free_at[threads[step]] = ends[step]
    return threads


def _parts(network: Network, order: Sequence[int], kept: Mapping[int, Slot], max_tasks: int) -> list[Sequence[int]]:
    """Cuts where the tuning did. A part that has grown too long spills into the next."""
    if len(network.names) - network.names.count(GATE) <= max_tasks:
        return [order]
    parts: list[list[int]] = [[]]
    loads_in_part = 0
    number = min((slot.part for slot in kept.values()), default=1)
    for step in order:
        if network.names[step] != GATE:
            planned = kept[step].part if step in kept else number
            if loads_in_part == max_tasks or (loads_in_part and planned > number):
                parts.append([])
                loads_in_part = 0
                number = max(number + 1, planned)
            loads_in_part += 1
        parts[-1].append(step)
    return list(parts)
