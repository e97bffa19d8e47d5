"""Jobs: their keys, how they nest, and the platform's limits on them."""

from collections.abc import Iterable, Iterator
from itertools import pairwise
from typing import NamedTuple

import networkx as nx

from generator.analyze.binding import binding
from generator.analyze.warehouse import Warehouse
from generator.diagnostics.codes import Code
from generator.diagnostics.problems import KeyPath, Place, listed
from generator.diagnostics.report import Report
from generator.jobs.job import ROLE_TAG, Job
from generator.jobs.task import Task
from generator.model import limits
from generator.model.compute import Compute
from generator.model.project import Project
from generator.plan.schedule import JobPlan, Plan
from generator.reader.metadata import Variant

#: The tags that we put on every job, and the one that development mode adds.
_OUR_TAGS = ("generator", ROLE_TAG, "dev")


class _KeyClaim(NamedTuple):
    key: str
    owner: str
    place: Place


def job_keys(warehouse: Warehouse, plan: Plan, report: Report) -> set[str]:
    """The keys of the generated jobs."""
    claims = list(_generated_claims(warehouse, plan, report))
    generated = {claim.key for claim in claims}
    # A bundle has one set of keys, for resources of all types.
    for extra in warehouse.extras.resources:
        claims.append(_KeyClaim(extra.key, f"the resource `{extra.key}`", extra.place))

    firsts: dict[str, _KeyClaim] = {}
    for claim in claims:
        # Keys become file names, which ignore case on many machines.
        first = firsts.setdefault(claim.key.lower(), claim)
        if first is not claim:
            message = f"{first.owner} and {claim.owner} at {claim.place} share the job key `{claim.key}`; rename one"
            report.at(first.place, Code.KEY_CLASH, message)
        elif len(claim.key) > limits.MAX_KEY_LENGTH:
            message = f"{claim.owner} has a key of over {limits.MAX_KEY_LENGTH} characters; shorten the name"
            report.at(claim.place, Code.OVER_LIMIT, message)
    if len(generated) > limits.MAX_JOBS:
        message = f"this makes {len(generated):,} jobs, and a workspace holds {limits.MAX_JOBS:,}; use `layout: flat`"
        report.error(Code.OVER_LIMIT, message, "project")
    return generated


def _generated_claims(warehouse: Warehouse, plan: Plan, report: Report) -> Iterator[_KeyClaim]:
    for name in warehouse.batches:
        yield _KeyClaim(name, f"the batch `{name}`", report.place("batches", name))
    for name in sorted(warehouse.project.workflows):
        yield _KeyClaim(name, f"the workflow `{name}`", report.place("workflows", name))
    for name, key in _layers(plan):
        yield _KeyClaim(key, f"a sub-job of the batch `{name}`", report.place("batches", name))


def _layers(plan: Plan) -> Iterator[tuple[str, str]]:
    """Each batch with the key of each of its sub-jobs."""
    for name, batch in plan.batches.items():
        for job in batch.jobs:
            if job.key != name:
                yield name, job.key


def check_nesting(warehouse: Warehouse, plan: Plan, report: Report) -> None:
    places = _users_starts(warehouse, plan, report)
    if not places:
        return  # Our own jobs nest two deep at most.
    graph: nx.DiGraph[str] = nx.DiGraph(list(places))
    graph.add_edges_from(_layers(plan))
    for target in warehouse.project.targets:
        for name, batches in warehouse.workflows_in(target).items():
            graph.add_edges_from((name, batch) for batch in batches)

    if nx.is_directed_acyclic_graph(graph):
        path = nx.dag_longest_path(graph)
        if len(path) <= limits.MAX_NESTED_JOBS + 1:
            return
        cause = f"Databricks nests at most {limits.MAX_NESTED_JOBS} jobs below the first"
    else:
        cycle = nx.find_cycle(graph)
        path = [cycle[0][0], *(edge[1] for edge in cycle)]
        cause = "jobs cannot start each other in a cycle"
    place = next(places[edge] for edge in pairwise(path) if edge in places)
    report.at(place, Code.CYCLE, f"{cause}: {' -> '.join(path)}")


def _users_starts(warehouse: Warehouse, plan: Plan, report: Report) -> dict[tuple[str, str], Place]:
    """Where the user makes one job start another, for each such pair of jobs."""
    places = {}
    for batch in plan.batches.values():
        for job in batch.jobs:
            for name in job.waits_for:
                task = warehouse.loads[name].program.task
                for started in _started_by([Task(task)] if task else []):
                    places[job.key, started] = report.place("loads", name, "task")
    for extra in warehouse.extras.resources:
        if isinstance(extra.settings, dict):
            for started in _started_by(Job(extra.settings).tasks):
                places[extra.key, started] = extra.place
    return places


def _started_by(tasks: Iterable[Task]) -> Iterator[str]:
    for task in tasks:
        call = task.working.job_call
        if call:
            yield call.key or f"job {call.job_id}"


def check_job_limits(warehouse: Warehouse, plan: Plan, target: str, report: Report) -> None:
    variant = warehouse.metadata.variants[target]
    _check_tags(variant.project, target, report)
    if not variant.project.compute:
        return
    for name, batch in plan.batches.items():
        for job in batch.jobs:
            _check_compute(job, name, warehouse, variant, report)


def _check_tags(project: Project, target: str, report: Report) -> None:
    shared = {*_OUR_TAGS, *project.targets[target].tags, *project.defaults.tags}
    for section, entries in (("batches", project.batches), ("workflows", project.workflows)):
        for name, entry in entries.items():
            if len({*shared, *entry.tags}) <= limits.MAX_TAGS:
                continue
            # The message goes to the nearest level that has tags.
            owner: KeyPath = ()
            if entry.tags:
                owner = (section, name)
            elif project.defaults.tags:
                owner = ("defaults",)
            message = f"a job can have {limits.MAX_TAGS} tags, and {len(_OUR_TAGS)} are taken"
            report.error(Code.OVER_LIMIT, message, *owner, "tags")


def _check_compute(job: JobPlan, batch: str, warehouse: Warehouse, variant: Variant, report: Report) -> None:
    computes: dict[str, Compute] = {}
    loads_on: dict[str, set[str]] = {}
    for load in job.waits_for:
        bound = binding(warehouse.loads[load], variant)
        if bound and bound.compute:
            computes[bound.name] = bound.compute
            loads_on.setdefault(bound.name, set()).add(load)

    if sum(compute.cluster is not None for compute in computes.values()) > limits.MAX_JOB_CLUSTERS:
        message = f"the job `{job.key}` would have over {limits.MAX_JOB_CLUSTERS} clusters"
        report.error(Code.OVER_LIMIT, message, "batches", batch)

    modes = set()
    for name, compute in computes.items():
        if compute.serverless:
            modes.add(compute.serverless.performance_target or "PERFORMANCE_OPTIMIZED")
            continue
        # Each running task takes one of the cluster's execution contexts.
        lanes = sum(not loads_on[name].isdisjoint(lane) for lane in job.lanes)
        if lanes > limits.MAX_LANES_ON_A_CLUSTER:
            message = f"`{job.key}` has {lanes} lanes on `{name}`, over a cluster's {limits.MAX_LANES_ON_A_CLUSTER}"
            report.warn(Code.OVER_LIMIT, f"{message}; lower `threads`", "batches", batch, "threads")
    if len(modes) > 1:
        message = f"a job has one `performance_target`, and the loads of `{job.key}` ask for {listed(sorted(modes))}"
        report.error(Code.INVALID_COMPUTE, message, "batches", batch)
