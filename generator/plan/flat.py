"""The `flat` layout: one job whose loads wait only for their needs and their thread."""

from collections.abc import Mapping, Sequence

from generator.plan.batches import Batch
from generator.plan.cuts import anchor, cut
from generator.plan.inputs import Slot
from generator.plan.layers import threads_by_name
from generator.plan.network import NO_THREAD, Lineup, Network, network_of
from generator.plan.schedule import JobPlan, lanes_of


def plan_flat(batch: Batch, slots: Mapping[str, Slot] | None, seconds: Mapping[str, float]) -> list[JobPlan]:
    """`slots` is None for a batch that was never tuned."""
    network = network_of(batch, seconds)
    return flat_jobs(batch, network, _by_name(batch, network))


def _by_name(batch: Batch, network: Network) -> list[Lineup]:
    """The lanes of the layers, joined end to end. It looks at no time, so a small change to the model stays small."""
    threads: dict[str, int] = {}
    for layer in batch.layers().values():
        threads |= threads_by_name(layer, batch.rules.threads)
    names = network.names
    loads = [step for step, name in enumerate(names) if name]

    def cost(at: int) -> float:
        before, after = names[loads[at - 1]], names[loads[at]]
        return anchor(after) + (batch.solve_orders[before] == batch.solve_orders[after])

    parts = cut(loads, batch.rules.max_tasks, cost)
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
