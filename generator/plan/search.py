"""Looks for flat lanes that end early, and still do when the loads do not take the time that they did before.

The search is seeded and counts its tries, never the clock, so the same times give the same lanes.
"""

from collections.abc import Iterator, Sequence
from random import Random

from generator.plan.dispatch import dispatch
from generator.plan.network import ANY_THREAD, Lineup, Network, finishes, longest_chains, remaining

#: How much run times are taken to vary from night to night: the sigma of a log-normal factor.
NOISE = 0.25
#: With much fewer, the search learns the sampled nights and gains nothing on others.
MOST_NIGHTS = 128
#: What a second of planned time counts, beside a second of the mean over the nights.
PLANNED_WEIGHT = 0.5


def search(network: Network, best: Lineup, tries: int) -> Lineup:
    """Starts from `best`. The first tries are whole new lineups; the rest move one load."""
    if not tries or not network.threads:
        return best
    random = Random(0)
    nights = _nights(network.seconds, max(4, min(MOST_NIGHTS, tries // 8)), random)
    fresh = _fresh_lineups(network, random)
    times = [max(finishes(network, best, night)) for night in [network.seconds, *nights]]
    for attempt in range(tries):
        if attempt < tries // 8 + 3:
            rival = next(fresh)
        else:
            rival = _moved(network, best, finishes(network, best, random.choice(nights)), random)
        if faster := _race(network, rival, nights, times, random):
            best, times = rival, faster
    return best


def _race(
    network: Network, rival: Lineup, nights: list[list[float]], times: list[float], random: Random
) -> list[float]:
    """The rival's times, as planned and on each night, if it beats `times`. Most drop out after a few nights."""
    own = [max(finishes(network, rival, network.seconds)), *times[1:]]
    if own[0] > times[0] * 1.01:
        return []
    gain = 0.0
    for count, at in enumerate(random.sample(range(1, len(times)), len(nights)), 1):
        own[at] = max(finishes(network, rival, nights[at - 1]))
        gain += times[at] - own[at] + (times[0] - own[0]) * PLANNED_WEIGHT
        if gain <= 0 and (count % 4 == 0 or count == len(nights)):
            return []
    return own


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
    at = order.index(step)
    del order[at]
    first = max((order.index(need) + 1 for need in network.needs[step]), default=0)
    last = min((order.index(fed) for fed in network.feeds[step]), default=len(order))
    to = random.choice([at, random.randint(first, last)])
    order.insert(to, step)
    if network.pins[step] == ANY_THREAD:
        other = order[min(len(order) - 1, max(0, to + random.randint(-network.threads, network.threads)))]
        if network.pins[other] == ANY_THREAD and random.random() < 0.5:
            threads[step], threads[other] = threads[other], threads[step]
        else:
            threads[step] = random.randint(1, network.threads)
    return Lineup(order, threads)


def _last_chain(network: Network, lineup: Lineup, ends: Sequence[float]) -> list[int]:
    previous: dict[int, list[int]] = {}
    last_on: dict[int, list[int]] = {}
    for step in lineup.order:
        if thread := lineup.threads[step]:
            previous[step], last_on[thread] = last_on.get(thread, []), [step]
    chain = [max(lineup.order, key=ends.__getitem__)]
    while waits := [*network.needs[chain[-1]], *previous.get(chain[-1], [])]:
        chain.append(max(waits, key=ends.__getitem__))
    return chain
