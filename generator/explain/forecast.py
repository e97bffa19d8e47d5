"""A compiled warehouse with times attached: what `gen plan`, `why`, `graph` and `diff` all read."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import networkx as nx

from generator.analyze.binding import binding
from generator.analyze.schedule import planner_inputs
from generator.bundle.resolve import resolve_jobs
from generator.compiler import Compilation, compile_bundle
from generator.diagnostics.problems import Refusal, suggest
from generator.jobs.job import Job
from generator.model.project import Project
from generator.plan.batches import OrderedBatch, sort_into_batches
from generator.plan.durations import Durations, durations_of
from generator.plan.estimate import Clusters, Estimate, EstimatedRun, estimate, job_runs
from generator.plan.inputs import Tuning, Work
from generator.plan.schedule import Plan, batch_order
from generator.plan.timeline import end_times


@dataclass(frozen=True)
class Forecast:
    compiled: Compilation
    loads: Mapping[str, Work]
    #: Each comes after those that it waits for.
    batches: Mapping[str, OrderedBatch]
    tuning: Tuning
    durations: Durations
    clusters: Clusters

    @property
    def project(self) -> Project:
        return self.compiled.warehouse.project

    @property
    def plan(self) -> Plan:
        return self.compiled.plan

    def estimate(self, batch: str) -> Estimate:
        return estimate(self.plan.batches[batch].jobs, self.durations.seconds, self.clusters)

    def batch_ends(self, chosen: Collection[str] | None = None) -> dict[str, float]:
        """When each batch ends in a workflow of these batches, or of all."""
        names = [name for name in self.batches if chosen is None or name in chosen]
        order = batch_order(self.plan, names)
        return end_times({name: order[name] for name in names}, {name: self.estimate(name).seconds for name in names})

    @cached_property
    def runs(self) -> dict[str, list[EstimatedRun]]:
        """The jobs of each batch, timed as in a run of all batches."""
        runs: dict[str, list[EstimatedRun]] = {}
        for name, batch in self.batches.items():
            start = max((runs[earlier][-1].end for earlier in batch.after), default=0.0)
            runs[name] = list(job_runs(self.plan.batches[name].jobs, self.durations.seconds, self.clusters, start))
        return runs

    @cached_property
    def ends(self) -> dict[str, float]:
        return {load: end for runs in self.runs.values() for run in runs for load, end in run.ends.items()}

    @cached_property
    def edges(self) -> set[tuple[str, str]]:
        """The data edges, as (need, load)."""
        return {(need, load.name) for load in self.loads.values() for need in load.needs}

    @cached_property
    def jobs(self) -> dict[str, dict[str, Job]]:
        """The emitted jobs of each target."""
        by_target = {}
        for target in self.project.targets:
            resolved = resolve_jobs(self.compiled.files, target)
            by_target[target] = {key: Job(fields) for key, fields in resolved.items()}
        return by_target

    def upstream(self, loads: Iterable[str]) -> set[str]:
        return _reached({(load, need) for need, load in self.edges}, loads)

    def downstream(self, loads: Iterable[str]) -> set[str]:
        return _reached(self.edges, loads)

    def table(self, name: str) -> str | None:
        """The table that the load is known to write. A `task` load has none."""
        load = self.compiled.warehouse.loads[name]
        return ", ".join(str(output.table) for output in load.program.outputs) or None

    def load_named(self, name: str) -> str:
        disabled = self.compiled.warehouse.metadata.loads.keys() - self.loads.keys()
        if name.lower() in map(str.lower, disabled):
            raise Refusal(f"the load `{name}` is disabled, so it is in no job")
        return _named("load", name, self.loads)

    def batch_named(self, name: str) -> str:
        return _named("batch", name, self.batches)


def _named(noun: str, name: str, known: Collection[str]) -> str:
    for candidate in known:
        if candidate.lower() == name.lower():
            return candidate
    raise Refusal(f"unknown {noun} `{name}`{suggest(name, known)}")


def _reached(edges: Iterable[tuple[str, str]], starts: Iterable[str]) -> set[str]:
    """What can be reached from any of `starts`, leaving those out."""
    graph: nx.DiGraph[str] = nx.DiGraph(list(edges))
    _, *beyond = [*nx.bfs_layers(graph, [start for start in set(starts) if start in graph])] or [[]]
    return {load for layer in beyond for load in layer}


def estimated_target(project: Project) -> str:
    """Whose compute the estimates assume: the nightly run that matters is production's."""
    return min(
        project.targets, key=lambda name: (project.mode(name) != "production", name != project.default_target, name)
    )


def forecast_of(compiled: Compilation) -> Forecast:
    warehouse, project = compiled.warehouse, compiled.warehouse.project
    loads, rules, tuning = planner_inputs(warehouse)
    batches = {batch.rules.name: batch for batch in sort_into_batches(loads, rules)}
    order: nx.DiGraph[str] = nx.DiGraph()
    order.add_nodes_from(batches)
    order.add_edges_from((earlier, name) for name, batch in batches.items() for earlier in batch.after)
    variant = warehouse.metadata.variants[estimated_target(project)]
    clusters = {
        name: bound.name
        for name, load in warehouse.loads.items()
        if (bound := binding(load, variant)) and bound.compute and bound.compute.cluster is not None
    }
    return Forecast(
        compiled,
        {load.name: load for load in loads},
        {name: batches[name] for name in nx.lexicographical_topological_sort(order)},
        tuning,
        durations_of(loads, tuning.measured()),
        Clusters(clusters, project.cluster_start),
    )


def read_forecast(metadata: Path) -> Forecast:
    return forecast_of(compile_bundle(metadata))
