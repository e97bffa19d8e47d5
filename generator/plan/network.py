"""A flat batch as numbered steps with the order that any schedule must keep, and the timing of a schedule over it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

from generator.plan.batches import OrderedBatch
from generator.plan.inputs import Work

#: In place of a thread's number: the step takes no thread, or may take any.
NO_THREAD = 0
ANY_THREAD = -1
#: In place of a load's name: the step is a gate.
GATE = ""


@dataclass(frozen=True)
class Network:
    """Steps are numbered so that each comes after its needs.

    A step is a load or a gate. A gate has no name, time or thread: it stands for "all of these before all of those",
    which keeps the edges of pinned solve orders linear in number.
    """

    names: Sequence[str]
    needs: Sequence[Sequence[int]]
    seconds: Sequence[float]
    #: The thread that each step must take, `NO_THREAD` or `ANY_THREAD`.
    pins: Sequence[int]
    threads: int

    @cached_property
    def feeds(self) -> list[list[int]]:
        """For each step, the steps that need it."""
        feeds: list[list[int]] = [[] for _ in self.names]
        for step, needs in enumerate(self.needs):
            for need in needs:
                feeds[need].append(step)
        return feeds

    def only(self, steps: Sequence[int]) -> "Network":
        """These steps, which are in a running order, numbered afresh."""
        number = {step: at for at, step in enumerate(steps)}
        names, needs, seconds, pins = [], [], [], []
        for step in steps:
            names.append(self.names[step])
            needs.append([number[need] for need in self.needs[step] if need in number])
            seconds.append(self.seconds[step])
            pins.append(self.pins[step])
        return Network(names, needs, seconds, pins, self.threads)


class Lineup(NamedTuple):
    """A schedule: one order of the steps that keeps every need, and each step's thread.

    A thread runs its steps in that order, so thread edges can never close a cycle.
    """

    order: Sequence[int]
    threads: Sequence[int]


def network_of(batch: OrderedBatch, seconds: Mapping[str, float]) -> Network:
    """A pinned solve order means what it does in layers: after every lower one, and before every higher one."""
    names: list[str] = []
    needs: list[list[int]] = []
    times: list[float] = []
    pins: list[int] = []
    number: dict[str, int] = {}

    def add(name: str, waits: list[int], time: float = 0.0, pin: int = NO_THREAD) -> int:
        names.append(name)
        needs.append(waits)
        times.append(time)
        pins.append(pin)
        return len(names) - 1

    all_lower: list[int] = []  # together, these end after every load of the layers so far
    pinned_lower: list[int] = []  # and these after every one whose solve order is pinned
    for layer in batch.layers().values():
        pinned = [load.name for load in layer if load.solve_order]
        if pinned and all_lower:
            all_lower = [add(GATE, all_lower)]
        for load in layer:
            waits = [number[need] for need in batch.needs(load.name)]
            waits += all_lower if load.solve_order else pinned_lower
            number[load.name] = add(load.name, waits, seconds[load.name], _pin(load, batch.rules.threads))
        all_lower += [number[load.name] for load in layer]
        if pinned:
            pinned_lower = [add(GATE, [number[name] for name in pinned])]

    # Threads beyond the number of loads could only stand idle, unless a load is pinned to one.
    useful_threads = min(batch.rules.threads or 0, len(number))
    return Network(names, needs, times, pins, max([useful_threads, *pins]))


def _pin(load: Work, threads: int | None) -> int:
    if load.own_thread:
        return NO_THREAD
    if load.thread:
        return load.thread
    return NO_THREAD if threads is None else ANY_THREAD


def finishes(network: Network, lineup: Lineup, seconds: Sequence[float]) -> list[float]:
    """When each step ends, if it starts as soon as its needs and its thread allow."""
    ends = [0.0] * len(seconds)
    free = [0.0] * (network.threads + 1)
    needs, threads = network.needs, lineup.threads
    for step in lineup.order:
        thread = threads[step]
        start = free[thread]
        for need in needs[step]:  # Spelled out, not `max`: the search spends most of its time here.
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
