"""Looks for flat lanes that end early, and still do when the loads do not take the time that they did before.

The search is seeded and counts its tries, never the clock, so the same times give the same lanes.
"""

from collections.abc import Iterator, Sequence
from random import Random
from typing import NamedTuple

from generator.plan.dispatch import dispatch
from generator.plan.network import ANY_THREAD, Lineup, Network, finishes, longest_chains, remaining

#: How much run times are taken to vary from night to night: the sigma of a log-normal factor.
NOISE = 0.25
#: With much fewer, the search learns the sampled nights and gains nothing on others.
MOST_NIGHTS = 128
#: What a second of planned time counts, beside a second of the mean over the nights.
PLANNED_WEIGHT = 0.5
#: A rival may take this many times as long as planned, if it makes up for that on the nights.
PLANNED_SLACK = 1.01
#: A rival that is behind after a multiple of this many nights drops out.
NIGHTS_A_ROUND = 4


class _Times(NamedTuple):
    """How long a lineup takes."""

    planned: float
    by_night: list[float]


def search(network: Network, best: Lineup, tries: int) -> Lineup:
    """Starts from `best`. The first tries are whole new lineups; the rest move one load."""
    if not tries or not network.threads:
        return best
    random = Random(0)
    night_count = max(4, min(MOST_NIGHTS, tries // 8))
    nights = _nights(network.seconds, night_count, random)
    fresh = _fresh_lineups(network, random)
    fresh_tries = tries // 8 + 3
    times = _Times(_time(network, best, network.seconds), [_time(network, best, night) for night in nights])
    for attempt in range(tries):
        if attempt < fresh_tries:
            rival = next(fresh)
        else:
            ends = finishes(network, best, random.choice(nights))
            rival = _moved(network, best, ends, random)
        faster = _race(network, rival, nights, times, random)
        if faster:
            best, times = rival, faster
    return best


def _time(network: Network, lineup: Lineup, seconds: Sequence[float]) -> float:
    return max(finishes(network, lineup, seconds))


def _race(network: Network, rival: Lineup, nights: list[list[float]], best: _Times, random: Random) -> _Times | None:
    """The rival's times, if they beat `best`. Most rivals drop out after a few nights."""
    planned = _time(network, rival, network.seconds)
    if planned > best.planned * PLANNED_SLACK:
        return None
    planned_gain = (best.planned - planned) * PLANNED_WEIGHT
    by_night = [0.0] * len(nights)
    gain = 0.0
    for count, night in enumerate(random.sample(range(len(nights)), len(nights)), 1):
        by_night[night] = _time(network, rival, nights[night])
        gain += best.by_night[night] - by_night[night] + planned_gain
        if gain <= 0 and (count % NIGHTS_A_ROUND == 0 or count == len(nights)):
            return None
    return _Times(planned, by_night)


def _nights(seconds: Sequence[float], count: int, random: Random) -> list[list[float]]:
    """Run times with noise, in pairs that err in opposite directions, so that a few nights give a fair mean."""
    nights = []
    for _ in range(count // 2):
        factors = [random.lognormvariate(0, NOISE) for _ in seconds]
        nights.append([time * factor for time, factor in zip(seconds, factors, strict=True)])
        nights.append([time / factor for time, factor in zip(seconds, factors, strict=True)])
    return nights


def _fresh_lineups(network: Network, random: Random) -> Iterator[Lineup]:
    """Longest chain first; then packed against the end, and again against the start; then all that with jitter."""
    seconds = network.seconds
    while True:
        lineup = dispatch(network, longest_chains(network, seconds))
        yield lineup
        lineup = dispatch(network, finishes(network, lineup, network.seconds), backward=True)
        yield lineup
        yield dispatch(network, remaining(network, lineup))
        seconds = [time * random.lognormvariate(0, NOISE) for time in network.seconds]


def _moved(network: Network, lineup: Lineup, ends: Sequence[float], random: Random) -> Lineup:
    """The lineup with one load of the chain that ends last put elsewhere, or swapped with a neighbour."""
    order, threads = list(lineup.order), list(lineup.threads)
    step = random.choice(_last_chain(network, lineup, ends))

    # It stays where it is in the order, or goes anywhere after its needs and before what needs it.
    old_place = order.index(step)
    del order[old_place]
    earliest = max(map(order.index, network.needs[step]), default=-1) + 1
    latest = min(map(order.index, network.feeds[step]), default=len(order))
    place = random.choice([old_place, random.randint(earliest, latest)])
    order.insert(place, step)

    if network.pins[step] == ANY_THREAD:
        nearby = place + random.randint(-network.threads, network.threads)
        neighbour = order[min(len(order) - 1, max(0, nearby))]
        if network.pins[neighbour] == ANY_THREAD and random.random() < 0.5:
            threads[step], threads[neighbour] = threads[neighbour], threads[step]
        else:
            threads[step] = random.randint(1, network.threads)
    return Lineup(order, threads)


def _last_chain(network: Network, lineup: Lineup, ends: Sequence[float]) -> list[int]:
    """The step that ends last, the one that held it up by need or by lane, and so on back to the start."""
    ahead_on_lane: dict[int, int] = {}
    last_on: dict[int, int] = {}
    for step in lineup.order:
        thread = lineup.threads[step]
        if thread:
            if thread in last_on:
                ahead_on_lane[step] = last_on[thread]
            last_on[thread] = step

    chain = []
    waits = lineup.order
    while waits:
        step = max(waits, key=ends.__getitem__)
        chain.append(step)
        waits = network.needs[step]
        if step in ahead_on_lane:
            waits = [*waits, ahead_on_lane[step]]
    return chain
