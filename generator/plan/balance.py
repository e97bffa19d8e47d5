"""Evens out the lanes of a layer beyond what longest-first does."""

from bisect import bisect_left
from collections.abc import Mapping, Sequence

from generator.plan.inputs import Work
from generator.plan.layers import threads_by_time

#: A trade must shorten the busiest lane by this share.
WORTH_A_TRADE = 0.0001


def balanced_threads(loads: Sequence[Work], count: int, seconds: Mapping[str, float]) -> dict[str, int]:
    """Longest first; then the busiest lane hands over a load, or trades it for a shorter one, while that helps."""
    threads = threads_by_time(loads, count, seconds, kept={})
    busy = dict.fromkeys([*range(1, min(count, len(loads)) + 1), *threads.values()], 0.0)
    movable: dict[int, list[tuple[float, str]]] = {lane: [(0.0, "")] for lane in busy}  # "" trades for nothing
    for load in loads:
        if load.name in threads:
            busy[threads[load.name]] += seconds[load.name]
            if not load.thread:
                movable[threads[load.name]].append((seconds[load.name], load.name))
    while True:
        top = max(busy, key=busy.__getitem__)
        gain, trade = busy[top] * WORTH_A_TRADE, None
        for lane, offers in movable.items():
            offers.sort()
            gap = busy[top] - busy[lane]
            for given in movable[top] if gap > 2 * gain else []:
                at = bisect_left(offers, (given[0] - gap / 2, ""))
                for taken in offers[max(0, at - 1) : at + 1]:
                    shift = given[0] - taken[0]
                    if min(shift, gap - shift) > gain:
                        gain, trade = min(shift, gap - shift), (given, lane, taken)
        if trade is None:
            return threads
        given, lane, taken = trade
        for (time, name), source, target in ((given, top, lane), (taken, lane, top)):
            if name:
                movable[source].remove((time, name))
                movable[target].append((time, name))
                busy[source] -= time
                busy[target] += time
                threads[name] = target
