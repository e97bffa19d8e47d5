"""What differs between two versions of a warehouse."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from generator.analyze.warehouse import CheckedLoad
from generator.compiler import Compilation
from generator.explain.dangers import Danger, find_dangers
from generator.explain.differences import Difference, differences
from generator.explain.forecast import Forecast, forecast_of
from generator.plan.estimate import Estimate

Edge = tuple[str, str]
#: Settings of a load that change when or how it runs, and never the rows that it writes.
_HARMLESS_DOWNSTREAM = frozenset({
    "description", "comment", "seconds", "solve_order", "thread", "own_thread", "compute", "retries", "retry_interval",
    "retry_on_timeout", "timeout", "auto_optimization", "notify", "expected_duration", "max_backlog",
})  # fmt: skip


@dataclass(frozen=True)
class BatchChange:
    name: str
    before: Estimate | None
    after: Estimate | None
    #: Whether either estimate rests on a guessed time.
    guessed: bool


@dataclass(frozen=True)
class Changes:
    """This is also the JSON form. An edge is (earlier, later)."""

    against: str
    dangers: list[Danger]
    loads_added: list[str]
    loads_removed: list[str]
    loads_changed: dict[str, list[Difference]]
    downstream: list[str]
    edges_added: list[Edge]
    edges_removed: list[Edge]
    #: Unchanged data edges that touch a changed load or what lies downstream.
    edges_around: list[Edge]
    thread_edges_added: list[Edge]
    thread_edges_removed: list[Edge]
    jobs_added: list[str]
    jobs_removed: list[str]
    batches: list[BatchChange]
    settings: list[Difference]
    #: The bundle's files that differ, and those of them that are copies of the project's own.
    files: list[str]
    shipped_files: list[str]

    @property
    def any(self) -> bool:
        return bool(self.files or self.settings or self.loads_changed or self.batches)


def compare(old: Compilation | None, new: Compilation, against: str) -> Changes:
    """`old` is None where there was no metadata yet."""
    before, after = forecast_of(old) if old else None, forecast_of(new)
    earlier, later = old.warehouse.loads if old else {}, new.warehouse.loads
    added, removed = sorted(later.keys() - earlier.keys()), sorted(earlier.keys() - later.keys())
    changed = {name: found for name in later if name in earlier and (found := _in_load(earlier[name], later[name]))}
    edges = before.edges if before else set()

    causes = [name for name, found in changed.items() if {one.key for one in found} - _HARMLESS_DOWNSTREAM]
    rewired = {load for _, load in edges ^ after.edges if load in later}
    downstream = (rewired | after.downstream([*added, *causes, *rewired])) - {*added, *causes}
    touched = {*added, *changed, *downstream}

    lanes, new_lanes = _task_edges(before), _task_edges(after)
    jobs, new_jobs = _job_keys(before), _job_keys(after)
    files = old.files if old else {}
    differing = sorted(path for path in files.keys() | new.files.keys() if files.get(path) != new.files.get(path))
    shipped = {path for side in (old, new) if side for path in side.warehouse.metadata.files.shipped}
    return Changes(
        against=against,
        dangers=find_dangers(before, after) if before else [],
        loads_added=added,
        loads_removed=removed,
        loads_changed=changed,
        downstream=sorted(downstream),
        edges_added=sorted(after.edges - edges),
        edges_removed=sorted(edges - after.edges),
        edges_around=sorted(edge for edge in edges & after.edges if touched.intersection(edge)),
        thread_edges_added=sorted(new_lanes - lanes - after.edges - edges),
        thread_edges_removed=sorted(lanes - new_lanes - after.edges - edges),
        jobs_added=sorted(new_jobs - jobs),
        jobs_removed=sorted(jobs - new_jobs),
        batches=list(_in_batches(before, after)),
        settings=list(differences(_project_settings(old), _project_settings(new))),
        files=differing,
        shipped_files=[path for path in differing if path in shipped],
    )


def _in_load(before: CheckedLoad, after: CheckedLoad) -> list[Difference]:
    found = list(differences(_load_settings(before), _load_settings(after)))
    if not found and (before.table, before.program) != (after.table, after.program):
        # Something that it inherits or builds on has changed.
        return [Difference("generated code", "other", None, None)]
    return found


def _load_settings(load: CheckedLoad) -> dict[str, Any]:
    needs = sorted(need.load + (f" ({need.outcome})" if need.outcome else "") for need in load.settings.depends_on)
    return load.settings.model_dump(mode="json", by_alias=True, exclude_defaults=True) | {"depends_on": needs or None}


def _project_settings(compiled: Compilation | None) -> dict[str, Any]:
    if compiled is None:
        return {}
    return compiled.warehouse.project.model_dump(mode="json", by_alias=True, exclude_defaults=True, exclude={"tuning"})


def _task_edges(forecast: Forecast | None) -> set[Edge]:
    jobs = [job for batch in forecast.plan.batches.values() for job in batch.jobs] if forecast else []
    return {(earlier, load) for job in jobs for load, waits in job.waits_for.items() for earlier in waits}


def _job_keys(forecast: Forecast | None) -> set[str]:
    return {key for jobs in forecast.jobs.values() for key in jobs} if forecast else set()


def _in_batches(before: Forecast | None, after: Forecast) -> Iterator[BatchChange]:
    sides = [side for side in (before, after) if side]
    for name in sorted({name for side in sides for name in side.batches}):
        old, new = (side.estimate(name) if side and name in side.batches else None for side in (before, after))
        if old != new:
            having = [side for side in sides if name in side.batches]
            bases = {side.durations.basis[load] for side in having for load in side.batches[name].loads}
            yield BatchChange(name, old, new, "guessed" in bases)
