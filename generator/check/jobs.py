"""Jobs: their keys, how they nest, and the platform's limits on them."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import networkx as nx

from generator.analyze.binding import binding
from generator.analyze.warehouse import Warehouse
from generator.diagnostics.codes import Code
from generator.diagnostics.problems import Place, listed
from generator.diagnostics.report import Report
from generator.jobs.references import whole_bundle_reference
from generator.model import limits
from generator.plan.schedule import Plan

#: The tags that we put on every job, and the one that development mode adds.
_OUR_TAGS = ("generator", "gen_role", "dev")


class Owner(NamedTuple):
    description: str
    place: Place


def job_keys(warehouse: Warehouse, plan: Plan, report: Report) -> set[str]:
    """The keys of the generated jobs. A bundle has one set of keys, and file names ignore case on many machines."""
    claims = [(name, Owner(f"the batch `{name}`", report.place("batches", name))) for name in warehouse.batches]
    claims += [
        (name, Owner(f"the workflow `{name}`", report.place("workflows", name)))
        for name in sorted(warehouse.project.workflows)
    ]
    claims += [
        (job.key, Owner(f"a sub-job of the batch `{name}`", report.place("batches", name)))
        for name, batch in plan.batches.items()
        for job in batch.jobs
        if job.key != name
    ]
    generated = {key for key, _ in claims}
    claims += [(extra.key, Owner(f"the resource `{extra.key}`", extra.place)) for extra in warehouse.extras.resources]
    owners: dict[str, Owner] = {}
    for key, owner in claims:
        if (first := owners.setdefault(key.lower(), owner)) is not owner:
            report.at(
                first.place,
                Code.KEY_CLASH,
                f"{first.description} and {owner.description} at {owner.place} share the job key `{key}`; rename one",
            )
        elif len(key) > limits.MAX_KEY_LENGTH:
            report.at(
                owner.place,
                Code.OVER_LIMIT,
                f"{owner.description} has a key of over {limits.MAX_KEY_LENGTH} characters; shorten the name",
            )
    if len(generated) > limits.MAX_JOBS:
        report.error(
            Code.OVER_LIMIT,
            f"this makes {len(generated):,} jobs, and a workspace holds {limits.MAX_JOBS:,}; use `layout: flat`",
            "project",
        )
    return generated


def check_nesting(warehouse: Warehouse, plan: Plan, report: Report) -> None:
    starts = [
        (job.key, started, report.place("loads", name, "task"))
        for batch in plan.batches.values()
        for job in batch.jobs
        for name in job.waits_for
        for started in _jobs_started(warehouse.loads[name].program.task)
    ]
    starts += [
        (extra.key, started, extra.place)
        for extra in warehouse.extras.resources
        for started in _jobs_started(extra.settings)
    ]
    if not starts:
        return
    graph: nx.DiGraph[str] = nx.DiGraph((job, started) for job, started, _ in starts)
    graph.add_edges_from(
        (name, job.key) for name, batch in plan.batches.items() for job in batch.jobs if job.key != name
    )
    for target in warehouse.project.targets:
        graph.add_edges_from(
            (name, batch) for name, batches in warehouse.workflows_in(target).items() for batch in batches
        )
    places = {(job, started): place for job, started, place in starts}
    if nx.is_directed_acyclic_graph(graph):
        path = nx.dag_longest_path(graph)
        cause = (
            len(path) > limits.MAX_NESTED_JOBS + 1
            and f"Databricks nests at most {limits.MAX_NESTED_JOBS} jobs below the first"
        )
    else:
        cycle = nx.find_cycle(graph)
        path, cause = [cycle[0][0], *(edge[1] for edge in cycle)], "jobs cannot start each other in a cycle"
    if cause:
        place = next(places[edge] for edge in nx.utils.pairwise(path) if edge in places)
        report.at(place, Code.CYCLE, f"{cause}: {' -> '.join(path)}")


def _jobs_started(settings: Any) -> Iterator[str]:
    if isinstance(settings, dict) and isinstance(task := settings.get("run_job_task"), dict):
        reference = whole_bundle_reference(str(task.get("job_id")))
        yield reference.job if reference and reference.job else f"job {task.get('job_id')}"
    for part in settings.values() if isinstance(settings, dict) else settings if isinstance(settings, list) else ():
        yield from _jobs_started(part)


def check_job_limits(warehouse: Warehouse, plan: Plan, target: str, report: Report) -> None:
    variant = warehouse.metadata.variants[target]
    project = variant.project
    shared = {*_OUR_TAGS, *project.targets[target].tags, *project.defaults.tags}
    for section, entries in (("batches", project.batches), ("workflows", project.workflows)):
        for name, entry in entries.items():
            if len({*shared, *entry.tags}) > limits.MAX_TAGS:
                owner = (section, name) if entry.tags else ("defaults",) if project.defaults.tags else ()
                report.error(
                    Code.OVER_LIMIT,
                    f"a job can have {limits.MAX_TAGS} tags, and {len(_OUR_TAGS)} are taken",
                    *owner,
                    "tags",
                )
    if not project.compute:
        return
    for name, batch in plan.batches.items():
        for job in batch.jobs:
            bound = {load: found for load in job.waits_for if (found := binding(warehouse.loads[load], variant))}
            computes = {found.name: found.compute for found in bound.values() if found.compute}
            if sum(compute.cluster is not None for compute in computes.values()) > limits.MAX_JOB_CLUSTERS:
                report.error(
                    Code.OVER_LIMIT,
                    f"the job `{job.key}` would have over {limits.MAX_JOB_CLUSTERS} clusters",
                    "batches",
                    name,
                )
            modes = {
                compute.serverless.performance_target or "PERFORMANCE_OPTIMIZED"
                for compute in computes.values()
                if compute.serverless
            }
            if len(modes) > 1:
                report.error(
                    Code.INVALID_COMPUTE,
                    f"a job has one `performance_target`, and the loads of `{job.key}` ask for {listed(sorted(modes))}",
                    "batches",
                    name,
                )
            for key in (key for key, compute in computes.items() if not compute.serverless):
                lanes = sum(any(load in bound and bound[load].name == key for load in lane) for lane in job.lanes)
                if lanes > limits.MAX_LANES_ON_A_CLUSTER:
                    message = (
                        f"`{job.key}` has {lanes} lanes on `{key}`, over a cluster's {limits.MAX_LANES_ON_A_CLUSTER}"
                    )
                    report.warn(Code.OVER_LIMIT, f"{message}; lower `threads`", "batches", name, "threads")
