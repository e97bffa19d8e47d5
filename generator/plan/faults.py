"""Why loads cannot be planned: cycles, and pins that contradict the graph or the batch."""

from collections.abc import Iterable, Iterator, Mapping
from itertools import pairwise
from typing import Literal, NamedTuple

import networkx as nx

from generator.plan.inputs import BatchRules, Work


class Fault(NamedTuple):
    load: str
    setting: Literal["depends_on", "solve_order", "thread", "own_thread"]
    message: str
    #: The other end of the offending edge, where there is one.
    needs: str | None = None


class Unplannable(Exception):
    def __init__(self, faults: Iterable[Fault]) -> None:
        self.faults = sorted(faults, key=lambda fault: fault[:3])
        super().__init__("\n".join(fault.message for fault in self.faults))


def cycles(graph: "nx.DiGraph[str]") -> Iterator[list[str]]:
    """One short cycle from each knot of a graph, closed: [a, b, a] where a waits for b and b for a."""
    for knot in nx.strongly_connected_components(graph):
        first = min(knot)
        if graph.has_edge(first, first):
            yield [first, first]
        elif len(knot) > 1:
            waits: nx.DiGraph[str] = nx.DiGraph(sorted((load, need) for need, load in graph.subgraph(knot).edges))
            came_from = dict(nx.bfs_predecessors(waits, first))
            path = [first, next(node for node in came_from if waits.has_edge(node, first))]
            while path[-1] != first:
                path.append(came_from[path[-1]])
            yield path[::-1]


def load_cycles(graph: "nx.DiGraph[str]") -> Iterator[Fault]:
    for path in cycles(graph):
        message = f"loads wait for each other in a cycle: {' -> '.join(path)}; remove one of these dependencies"
        yield Fault(path[0], "depends_on", message, path[1])


def batch_cycles(crossings: Mapping[tuple[str, str], tuple[str, str]]) -> Iterator[Fault]:
    """`crossings` maps (earlier batch, later batch) to one (need, load) that causes it."""
    for path in cycles(nx.DiGraph(list(crossings))):
        causes = [crossings[earlier, later] for later, earlier in pairwise(path)]
        reasons = ", ".join(f"`{load}` needs `{need}`" for need, load in causes)
        message = (
            f"batches wait for each other in a cycle: {' -> '.join(path)} ({reasons}); "
            "a batch runs as a whole, so move one of these loads or join the batches"
        )
        yield Fault(causes[0][1], "depends_on", message, causes[0][0])


def thread_faults(load: Work, rules: BatchRules) -> Iterator[Fault]:
    if load.thread is None:
        return
    if load.own_thread:
        yield Fault(load.name, "own_thread", f"`{load.name}` has both `thread` and `own_thread`; keep one")
    elif rules.threads is not None and load.thread > rules.threads:
        message = (
            f"`{load.name}` is pinned to thread {load.thread}, but batch `{rules.name}` has "
            f"`threads: {rules.threads}`; pick a lower thread or raise `threads`"
        )
        yield Fault(load.name, "thread", message)


def early_pin(load: Work, need: str, need_order: int) -> Fault:
    message = (
        f"`{load.name}` is pinned to solve order {load.solve_order}, but needs `{need}`, which has solve order "
        f"{need_order}; pin it to {need_order + 1} or higher, or remove the pin"
    )
    return Fault(load.name, "solve_order", message, need)
