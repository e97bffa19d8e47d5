"""The `flat` layout: one job whose loads wait only for their needs and their thread."""

from collections.abc import Mapping, Sequence
from itertools import accumulate, groupby
from math import ceil

from generator.plan.batches import OrderedBatch
from generator.plan.cuts import anchor, cut
from generator.plan.dispatch import dispatch
from generator.plan.flat_jobs import flat_jobs
from generator.plan.follow import follow
from generator.plan.inputs import Slot
from generator.plan.layers import threads_by_name
from generator.plan.network import GATE, NO_THREAD, Lineup, Network, finishes, longest_chains, network_of, remaining
from generator.plan.schedule import JobPlan
from generator.plan.search import search

#: How full the parts of a split batch are planned, where that takes no more of them. The rest is room for new loads.
FILL = 0.95


def plan_flat(batch: OrderedBatch, slots: Mapping[str, Slot] | None, seconds: Mapping[str, float]) -> list[JobPlan]:
    """`slots` is None for a batch that was never tuned."""
    network = network_of(batch, seconds)
    if slots is None:
        parts = _by_name(batch, network)
    elif 2 * len(batch.loads.keys() & slots.keys()) >= len(batch.loads):
        parts = follow(network, slots, batch.rules.max_tasks)
    else:  # The tuning knows fewer than half of the loads, which is too little to build on.
        parts = by_time(network, batch.rules.max_tasks, tries=0)
    return flat_jobs(batch, network, parts)


def by_time(network: Network, max_tasks: int, tries: int) -> list[Lineup]:
    """Longest chain first, cut where that costs least, and then each part searched for better lanes."""
    parts = []
    threads = [NO_THREAD] * len(network.names)
    for steps in _best_split(network, max_tasks):
        part = network.only(steps)
        found = search(part, _longest_first(part), tries)
        # The part numbers its steps afresh; `steps` leads back to the batch's numbers.
        for step, thread in zip(steps, found.threads, strict=True):
            threads[step] = thread
        parts.append(Lineup([steps[at] for at in found.order], threads))
    return parts


def _best_split(network: Network, max_tasks: int) -> list[Sequence[int]]:
    """The steps of each job."""
    forward = _longest_first(network)
    ends = finishes(network, forward, network.seconds)
    early_split = _split(network, forward.order, ends, max_tasks)
    if len(early_split) == 1:
        return early_split

    # With many threads it is cheaper to start each load as late as it may, which keeps long chains in one job.
    left = remaining(network, dispatch(network, ends, backward=True))
    late_order = sorted(range(len(left)), key=lambda step: -left[step])
    late_ends = [time - rest for time, rest in zip(network.seconds, left, strict=True)]  # the batch ends at 0
    late_split = _split(network, late_order, late_ends, max_tasks)

    def total_time(split: list[Sequence[int]]) -> float:
        return sum(_quick_time(network.only(steps)) for steps in split)

    return min(early_split, late_split, key=total_time)


def _longest_first(network: Network) -> Lineup:
    return dispatch(network, longest_chains(network, network.seconds))


def _quick_time(network: Network) -> float:
    return max(finishes(network, _longest_first(network), network.seconds))


def _split(network: Network, order: Sequence[int], ends: Sequence[float], max_tasks: int) -> list[Sequence[int]]:
    """Cuts steps that are in the order of their starts. A cut costs the wait for what is still under way."""
    # Gates are no tasks, so only the loads count towards a job's limit.
    places = [at for at, step in enumerate(order) if network.names[step] != GATE]
    loads = [order[at] for at in places]
    latest_end = list(accumulate(map(ends.__getitem__, loads), max))

    def wait(at: int) -> float:
        start = ends[loads[at]] - network.seconds[loads[at]]
        return latest_end[at - 1] - start

    fewest_jobs = ceil(len(loads) / max_tasks)
    even_share = ceil(len(loads) / fewest_jobs)
    longest = max(even_share, int(max_tasks * FILL))
    return [order[part[0] : part[-1] + 1] for part in cut(places, longest, wait)]


def _by_name(batch: OrderedBatch, network: Network) -> list[Lineup]:
    """The lanes of the layers, joined end to end. It looks at no time, so a small change to the model stays small."""
    names = network.names
    loads = [step for step, name in enumerate(names) if name != GATE]

    def cost(at: int) -> float:
        before, after = names[loads[at - 1]], names[loads[at]]
        # An anchor is below 1, so any cut between layers is cheaper than one through a layer.
        if batch.solve_orders[before] == batch.solve_orders[after]:
            return anchor(after) + 1
        return anchor(after)

    parts = cut(loads, batch.rules.max_tasks, cost)
    threads: dict[str, int] = {}
    for part in parts:
        work = [batch.loads[names[step]] for step in part]
        for _, layer in groupby(work, key=lambda load: batch.solve_orders[load.name]):
            threads |= threads_by_name(list(layer), batch.rules.threads)
    by_step = [threads.get(name, NO_THREAD) for name in names]
    return [Lineup(range(part[0], part[-1] + 1), by_step) for part in parts]
