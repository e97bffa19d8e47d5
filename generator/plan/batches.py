"""Sorts loads into batches, checks that they can be ordered, and gives each its solve order."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import networkx as nx

from generator.plan.faults import Fault, Unplannable, batch_cycles, early_pin, load_cycles, thread_faults
from generator.plan.inputs import BatchRules, Work


@dataclass(frozen=True)
class Batch:
    rules: BatchRules
    after: tuple[str, ...]
    #: By solve order, then name, which puts every load after its needs.
    loads: Mapping[str, Work]
    solve_orders: Mapping[str, int]

    def needs(self, load: str) -> list[str]:
        """Those in this batch; the order of batches sees to the rest."""
        return sorted({need for need in self.loads[load].needs if need in self.loads})

    def layers(self) -> dict[int, list[Work]]:
        layers: dict[int, list[Work]] = {}
        for name, load in self.loads.items():
            layers.setdefault(self.solve_orders[name], []).append(load)
        return layers


def sort_into_batches(loads: Sequence[Work], batches: Sequence[BatchRules]) -> list[Batch]:
    """The batches by name, or `Unplannable` with every fault."""
    rules = {batch.name: batch for batch in batches}
    named = {load.name: load for load in sorted(loads, key=lambda load: load.name)}
    graph: nx.DiGraph[str] = nx.DiGraph()
    graph.add_nodes_from(named)
    graph.add_edges_from((need, load.name) for load in named.values() for need in sorted(load.needs))

    faults = [fault for load in named.values() for fault in thread_faults(load, rules[load.batch])]
    try:
        order = list(nx.topological_sort(graph))
    except nx.NetworkXUnfeasible:
        faults += load_cycles(graph)
        # Go on without the cycles, so that one run reports the other faults too.
        for knot in list(nx.strongly_connected_components(graph)):
            graph.remove_edges_from([(need, load) for load in knot for need in graph.pred[load] if need in knot])
        order = list(nx.topological_sort(graph))

    crossings: dict[tuple[str, str], tuple[str, str]] = {}
    solve_orders: dict[str, int] = {}
    for name in order:
        load = named[name]
        needs = []
        for need in graph.predecessors(name):
            if named[need].batch == load.batch:
                needs.append(need)
            else:
                crossings.setdefault((named[need].batch, load.batch), (need, name))
        solve_orders[name] = _solve_order(load, needs, solve_orders, faults)
    faults += batch_cycles(crossings)
    if faults:
        raise Unplannable(faults)

    members: dict[str, dict[str, Work]] = {name: {} for name in sorted(rules)}
    for name in sorted(named, key=solve_orders.__getitem__):
        members[named[name].batch][name] = named[name]
    after: dict[str, list[str]] = {name: [] for name in rules}
    for earlier, later in sorted(crossings):
        after[later].append(earlier)
    return [
        Batch(rules[name], tuple(after[name]), held, {load: solve_orders[load] for load in held})
        for name, held in members.items()
    ]


def _solve_order(load: Work, needs: list[str], solve_orders: Mapping[str, int], faults: list[Fault]) -> int:
    if not needs:
        return load.solve_order or 1
    last = max(needs, key=solve_orders.__getitem__)
    if load.solve_order is not None and load.solve_order <= solve_orders[last]:
        faults.append(early_pin(load, last, solve_orders[last]))
    return max(load.solve_order or 1, solve_orders[last] + 1)
