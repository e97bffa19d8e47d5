"""Evens out the lanes of a layer beyond what longest-first does."""

from bisect import bisect_left
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from generator.plan.inputs import Work
from generator.plan.layers import threads_by_time

#: A trade must shorten the busiest lane by this share.
WORTH_A_TRADE = 0.0001


#: A load that may change lanes, as its seconds and its name. Tuples sort by time, and ties fall to the name.
_Offer = tuple[float, str]
#: Every lane offers this, so that handing a load over is one more trade.
_NOTHING: _Offer = (0.0, "")


class _Trade(NamedTuple):
    """The busiest lane gives one load to another lane, and takes a shorter one back."""

    lane: int
    given: _Offer
    taken: _Offer


def balanced_threads(loads: Sequence[Work], count: int, seconds: Mapping[str, float]) -> dict[str, int]:
    """Longest first; then the busiest lane hands over a load, or trades it for a shorter one, while that helps."""
    threads = threads_by_time(loads, count, seconds, kept={})
    lanes = [*range(1, min(count, len(loads)) + 1), *threads.values()]
    busy = dict.fromkeys(lanes, 0.0)
    offers = {lane: [_NOTHING] for lane in busy}
    for load in loads:
        if load.name not in threads:
            continue
        lane = threads[load.name]
        busy[lane] += seconds[load.name]
        if not load.thread:
            offers[lane].append((seconds[load.name], load.name))

    def move(offer: _Offer, source: int, target: int) -> None:
        if offer == _NOTHING:
            return
        time, name = offer
        offers[source].remove(offer)
        offers[target].append(offer)
        busy[source] -= time
        busy[target] += time
        threads[name] = target

    while True:
        busiest = max(busy, key=busy.__getitem__)
        trade = _best_trade(busiest, busy, offers)
        if trade is None:
            return threads
        move(trade.given, busiest, trade.lane)
        move(trade.taken, trade.lane, busiest)


def _best_trade(busiest: int, busy: Mapping[int, float], offers: Mapping[int, list[_Offer]]) -> _Trade | None:
    """The trade that brings the later of two lanes' ends forward most."""
    best = None
    best_gain = busy[busiest] * WORTH_A_TRADE
    for lane, offered in offers.items():
        offered.sort()
        gap = busy[busiest] - busy[lane]
        # The most that a trade can gain is half the gap, which leaves the two lanes level.
        if gap <= 2 * best_gain:
            continue
        for given in offers[busiest]:
            ideal = bisect_left(offered, (given[0] - gap / 2, ""))
            for taken in offered[max(0, ideal - 1) : ideal + 1]:
                shift = given[0] - taken[0]
                gain = min(shift, gap - shift)
                if gain > best_gain:
                    best, best_gain = _Trade(lane, given, taken), gain
    return best
