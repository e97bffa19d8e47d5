"""Which job a command means, and which of its loads."""

from collections.abc import Collection, Iterable, Mapping

import networkx as nx

from generator.compiler import Compilation
from generator.diagnostics.problems import Refusal, listed, suggest
from generator.plan.schedule import Plan, batch_order
from generator.runs.flow import Job, loads_of

#: A job that exists only in local runs, for chosen loads that no one workflow holds.
EVERY_BATCH = "gen_every_batch"
Needs = Mapping[str, Iterable[str]]


def role(job: Job) -> str | None:
    """`workflow`, `batch` or `layer`; None for a job that the compiler did not write."""
    return job.get("tags", {}).get("gen_role")  # type: ignore[no-any-return]


def runnable_jobs(resolved: Mapping[str, Job], plan: Plan) -> dict[str, Job]:
    """The generated jobs of a target, as a local run has them."""
    jobs = {key: job for key, job in resolved.items() if role(job)}
    return jobs | {EVERY_BATCH: _every_batch(jobs, plan)}


def _every_batch(jobs: Mapping[str, Job], plan: Plan) -> Job:
    order = batch_order(plan, [name for name in plan.batches if name in jobs])
    parameters = {each["name"]: each for name in order for each in jobs[name].get("parameters", [])}
    tasks = [
        {
            "task_key": name,
            "run_job_task": {"job_id": f"${{resources.jobs.{name}.id}}"},
            "depends_on": [{"task_key": earlier} for earlier in after],
        }
        for name, after in order.items()
    ]
    return {"name": "chosen loads", "tasks": tasks, "parameters": list(parameters.values())}


def choose_job(jobs: Mapping[str, Job], name: str | None, loads: Collection[str] | None = None) -> str:
    """The named workflow or batch. Without a name: the only workflow, or the first that holds all the chosen loads."""
    named = {key: role(job) for key, job in jobs.items() if role(job) in ("workflow", "batch")}
    workflows = sorted(key for key in named if named[key] == "workflow")
    if name is None:
        if loads is not None:
            return next((key for key in workflows if set(loads) <= set(loads_of(key, jobs))), EVERY_BATCH)
        if len(workflows) != 1:
            raise Refusal(f"name the workflow or batch to run: {listed(workflows or sorted(named))}")
        return workflows[0]
    if name in named:
        return name
    if any(name in loads_of(key, jobs) for key in named):
        raise Refusal(f"`{name}` is a load; run it with --only {name}")
    raise Refusal(f"there is no workflow or batch `{name}`{suggest(name, named)}")


def needs_of(compilation: Compilation) -> Needs:
    return {name: load.needs for name, load in compilation.warehouse.loads.items()}


def choose_loads(needs: Needs, patterns: Iterable[str]) -> set[str]:
    """Loads by name. As in the Jobs API, `+load` adds all that it needs, and `load+` all that needs it.

    >>> sorted(choose_loads({"a": [], "b": ["a"], "c": ["b"], "d": []}, ["+B", "d"]))
    ['a', 'b', 'd']
    """
    graph: nx.DiGraph[str] = nx.DiGraph()
    graph.add_nodes_from(needs)
    graph.add_edges_from((needed, load) for load in needs for needed in needs[load])
    spelled, chosen = {load.lower(): load for load in needs}, set()
    for pattern in " ".join(patterns).replace(",", " ").split():
        name = pattern.strip("+")
        if not (load := spelled.get(name.lower())):
            raise Refusal(f"there is no load `{name}`{suggest(name, needs)}")
        chosen.add(load)
        if pattern.startswith("+"):
            chosen |= nx.ancestors(graph, load)
        if pattern.endswith("+"):
            chosen |= nx.descendants(graph, load)
    return chosen
