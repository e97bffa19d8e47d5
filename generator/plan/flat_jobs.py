"""Turns the lineups of a flat batch into jobs, with as few edges as keep the order."""

from collections.abc import Sequence

from generator.plan.batches import OrderedBatch
from generator.plan.network import GATE, Lineup, Network
from generator.plan.schedule import JobPlan, lanes_of


def flat_jobs(batch: OrderedBatch, network: Network, parts: Sequence[Lineup]) -> list[JobPlan]:
    name = batch.rules.name
    if len(parts) == 1:
        return [_job(name, batch, network, parts[0])]
    return [_job(f"{name}_{number}", batch, network, part) for number, part in enumerate(parts, 1)]


def _job(key: str, batch: OrderedBatch, network: Network, lineup: Lineup) -> JobPlan:
    edges = _fewest_edges(network, lineup)
    waits_for = {}
    threads = {}
    for step in lineup.order:
        load = network.names[step]
        if load == GATE:
            continue
        waits = set(edges[step])
        if batch.rules.threads is None:
            # Databricks judges `run_if` and outcomes by direct edges, so here none of them is spare.
            waits.update(need for need in network.needs[step] if need in edges)
        names = {network.names[earlier] for earlier in waits}
        waits_for[load] = tuple(sorted(names - {GATE}))
        if lineup.threads[step]:
            threads[load] = lineup.threads[step]
    return JobPlan(key, waits_for, lanes_of(waits_for, threads), threads)


def _fewest_edges(network: Network, lineup: Lineup) -> dict[int, list[int]]:
    """The loads that each step waits for by need or by lane, without those that the others imply."""
    place = {step: at for at, step in enumerate(lineup.order)}
    edges: dict[int, list[int]] = {}
    # For each step, all that ends before it starts. Each is a set of places, held as the bits of a number for speed.
    ancestors: dict[int, int] = {}
    last_on: dict[int, int] = {}
    for step in lineup.order:
        candidates = set()
        for need in network.needs[step]:
            if need not in place:  # It is in an earlier job.
                continue
            if network.names[need] == GATE:  # A gate is no task, so the step takes over its edges.
                candidates.update(edges[need])
            else:
                candidates.add(need)
        thread = lineup.threads[step]
        if thread:
            if thread in last_on:
                candidates.add(last_on[thread])
            last_on[thread] = step

        # Latest first, since only a later step can imply an earlier one.
        kept, reached = [], 0
        for earlier in sorted(candidates, key=place.__getitem__, reverse=True):
            bit = 1 << place[earlier]
            if not reached & bit:
                kept.append(earlier)
                reached |= ancestors[earlier] | bit
        edges[step], ancestors[step] = kept, reached
    return edges
