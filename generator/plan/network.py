"""A flat batch as numbered steps with the order that any schedule must keep, and the timing of a schedule over it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

from generator.plan.batches import Batch

#: In place of a thread's number: the step takes no thread, or may take any.
NO_THREAD = 0
ANY_THREAD = -1


@dataclass(frozen=True)
class Network:
    """Steps are numbered so that each comes after its needs.

    A step is a load or a gate. A gate has no name, time or thread: it stands for "all of these before all of those",
    which keeps the edges of pinned solve orders linear in number.
    """

    names: Sequence[str]
    needs: Sequence[Sequence[int]]
    seconds: Sequence[float]
    pins: Sequence[int]
    threads: int

    @cached_property
    def feeds(self) -> list[list[int]]:
        feeds: list[list[int]] = [[] for _ in self.names]
        for step, needs in enumerate(self.needs):
            for need in needs:
                feeds[need].append(step)
        return feeds

    def only(self, steps: Sequence[int]) -> "Network":
        """These steps, which are in a running order, numbered afresh."""
        number = {step: at for at, step in enumerate(steps)}
        return Network(
            [self.names[step] for step in steps],
            [[number[need] for need in self.needs[step] if need in number] for step in steps],
            [self.seconds[step] for step in steps],
            [self.pins[step] for step in steps],
            self.threads,
        )


class Lineup(NamedTuple):
    """A schedule: one order of the steps that keeps every need, and each step's thread.

    A thread runs its steps in that order, so thread edges can never close a cycle.
    """

    order: Sequence[int]
    threads: Sequence[int]


def network_of(batch: Batch, seconds: Mapping[str, float]) -> Network:
    """A pinned solve order means what it does in layers: after every lower one, and before every higher one."""
    names: list[str] = []
    needs: list[list[int]] = []
    pins: list[int] = []
    number: dict[str, int] = {}

    def add(name: str, waits: list[int], pin: int = NO_THREAD) -> int:
        names.append(name)
        needs.append(waits)
        pins.append(pin)
        return len(names) - 1

    unpinned = NO_THREAD if batch.rules.threads is None else ANY_THREAD
    lower: list[int] = []  # together, these end after every load of the layers so far
    pinned_done: list[int] = []
    for layer in batch.layers().values():
        if lower and any(load.solve_order for load in layer):
            lower = [add("", lower)]
        for load in layer:
            waits = [number[need] for need in batch.needs(load.name)] + (lower if load.solve_order else pinned_done)
            number[load.name] = add(load.name, waits, NO_THREAD if load.own_thread else load.thread or unpinned)
        lower += [number[load.name] for load in layer]
        if pinned := [number[load.name] for load in layer if load.solve_order]:
            pinned_done = [add("", pinned)]
    # Threads beyond the number of loads could only stand idle.
    threads = max([min(batch.rules.threads or 0, len(number)), *pins])
    return Network(names, needs, [seconds[name] if name else 0.0 for name in names], pins, threads)


def finishes(network: Network, lineup: Lineup, seconds: Sequence[float]) -> list[float]:
    """When each step ends, if it starts as soon as its needs and its thread allow."""
    ends = [0.0] * len(seconds)
    free = [0.0] * (network.threads + 1)
    needs, threads = network.needs, lineup.threads
    for step in lineup.order:
        thread = threads[step]
        start = free[thread]
        for need in needs[step]:
            if ends[need] > start:
                start = ends[need]
        ends[step] = start + seconds[step]
        if thread:
            free[thread] = ends[step]
    return ends


def longest_chains(network: Network, seconds: Sequence[float]) -> list[float]:
    """For each step, the time from its start to the end of the longest chain that waits for it."""
    chains = [0.0] * len(seconds)
    for step in reversed(range(len(seconds))):
        chains[step] = chain = chains[step] + seconds[step]
        for need in network.needs[step]:
            if chain > chains[need]:
                chains[need] = chain
    return chains


def remaining(network: Network, lineup: Lineup) -> list[float]:
    """For each step, the time from its start to the end of all that waits for it, by need or by thread."""
    turned = replace(network, needs=network.feeds)
    return finishes(turned, Lineup(lineup.order[::-1], lineup.threads), network.seconds)
