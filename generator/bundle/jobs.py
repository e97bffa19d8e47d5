"""One target's jobs: for each batch a parent and its sub-jobs, and a job for each workflow."""

from collections.abc import Iterable, Set
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any

from generator.analyze.binding import from_git
from generator.analyze.warehouse import Warehouse
from generator.bundle.alerts import alert_fields, muted
from generator.bundle.parameters import job_parameters
from generator.bundle.tasks import closing_task, load_task
from generator.bundle.triggers import start_fields
from generator.model.inherited import JobSettings, inherited, merged
from generator.model.project import Batch, Project, Workflow
from generator.plan.schedule import JobPlan, Plan, batch_order

Job = dict[str, Any]
#: Raw fields that would start, name or announce a batch again on each of its sub-jobs.
_TOP_ONLY = (
    "name",
    "description",
    "trigger",
    "triggers",
    "continuous",
    "email_notifications",
    "webhook_notifications",
    "health",
    "timeout_seconds",
)


@dataclass(frozen=True)
class TargetJobs:
    warehouse: Warehouse
    plan: Plan
    target: str

    @cached_property
    def project(self) -> Project:
        return self.warehouse.metadata.variants[self.target].project

    @cached_property
    def workflows(self) -> dict[str, tuple[str, ...]]:
        return self.warehouse.workflows_in(self.target)

    def by_file(self) -> dict[str, dict[str, Job]]:
        """The jobs by key, under the name of their batch or workflow."""
        batches = {name: self._batch(name) for name in self.warehouse.batches_in(self.target)}
        return batches | {name: {name: self._workflow(name)} for name in self.workflows}

    def _workflow(self, name: str) -> Job:
        workflow, batches = self.project.workflows[name], self.workflows[name]
        loads = (load for batch in batches for load in self.warehouse.batches[batch])
        job = (
            self._head(name, "workflow", workflow)
            | start_fields(workflow, self.warehouse)
            | _outermost(workflow, self.project, set())
        )
        job["parameters"] = job_parameters(self.project, workflow, self._parameters(loads), holds_notebooks=False)
        job["tasks"] = [_run_job(batch, after) for batch, after in batch_order(self.plan, batches).items()]
        return self._with_raw(job, workflow, top=True)

    def _batch(self, name: str) -> dict[str, Job]:
        batch, plans = self.project.batches[name], self.plan.batches[name].jobs
        holders = [self.project.workflows[workflow] for workflow, batches in self.workflows.items() if name in batches]
        # Run by itself, a batch reads `dt` as its first workflow does. It is muted only where all of them are.
        clock = holders[0] if holders else Workflow()
        above = frozenset.intersection(*map(muted, holders)) if holders else frozenset()
        top = self._head(name, "batch", batch) | _outermost(batch, self.project, above)
        if plans[0].key == name:
            return {
                name: self._with_raw(top | self._loads(name, plans[0], clock, above | muted(batch)), batch, top=True)
            }
        keys = [plan.key for plan in plans]
        top["parameters"] = job_parameters(
            self.project, clock, self._parameters(self.warehouse.batches[name]), holds_notebooks=False
        )
        top["tasks"] = [_run_job(keys[0], ()), *(_run_job(key, (before,)) for before, key in pairwise(keys))]
        jobs = {name: self._with_raw(top, batch, top=True)}
        for plan in plans:
            job = self._head(plan.key, "layer", batch) | self._loads(name, plan, clock, above | muted(batch))
            jobs[plan.key] = self._with_raw(job, batch, top=False)
        return jobs

    def _loads(self, batch: str, plan: JobPlan, clock: Workflow, mutes: Set[str]) -> Job:
        """The part of a job that runs loads."""
        names, variant = sorted(plan.waits_for), self.warehouse.metadata.variants[self.target]
        loads = [self.warehouse.loads[name] for name in names]
        tasks, bounds = zip(
            *(load_task(load, plan.waits_for[load.settings.name], variant, mutes) for load in loads), strict=True
        )
        clusters = {bound.job_cluster["job_cluster_key"]: bound.job_cluster for bound in bounds if bound.job_cluster}
        environments = {
            bound.environment["environment_key"]: bound.environment for bound in bounds if bound.environment
        }
        holds_notebooks = any(load.program.task is None for load in loads)
        git = self.project.git
        fields = {
            "git_source": git and any(map(from_git, tasks)) and {key: f"${{var.{key}}}" for key in git.source()},
            "performance_target": next(
                (bound.performance_target for bound in bounds if bound.performance_target), None
            ),
            "job_clusters": [clusters[key] for key in sorted(clusters)],
            "environments": [environments[key] for key in sorted(environments)],
            "parameters": job_parameters(self.project, clock, self._parameters(names), holds_notebooks),
            "tasks": [*tasks, closing_task(names)] if self.project.continues(batch) else list(tasks),
        }
        return {key: value for key, value in fields.items() if value}

    def _head(self, key: str, role: str, level: JobSettings) -> Job:
        defaults = self.project.defaults
        return {
            "name": f"{self.project.project}_{key}",
            "tags": dict(sorted((defaults.tags | level.tags | {"generator": "bundlegen", "gen_role": role}).items())),
            # Stated, because development mode would allow four.
            "max_concurrent_runs": inherited("max_concurrent_runs", level, defaults) or 1,
            "queue": {"enabled": inherited("queue", level, defaults) is not False},
        }

    def _parameters(self, loads: Iterable[str]) -> set[str]:
        return {parameter for name in loads for parameter in self.warehouse.loads[name].parameters}

    def _with_raw(self, job: Job, level: JobSettings, top: bool) -> Job:
        raw = merged(self.project.defaults.raw_job, level.raw_job)
        if not any(map(from_git, job["tasks"])):
            raw.pop("git_source", None)
        job = merged(job, {key: value for key, value in raw.items() if top or key not in _TOP_ONLY})
        return {key: job[key] for key in sorted(job, key=lambda key: key == "tasks")}


def _outermost(level: Batch | Workflow, project: Project, muted_above: Set[str]) -> Job:
    """What only the top job of a batch or workflow has, so that one failure sends one alert."""
    fields = {"description": level.description, "timeout_seconds": inherited("job_timeout", level, project.defaults)}
    return {key: value for key, value in fields.items() if value} | alert_fields(level, muted_above, is_task=False)


def _run_job(key: str, after: tuple[str, ...]) -> dict[str, Any]:
    waits = {"depends_on": [{"task_key": other} for other in after]} if after else {}
    return {"task_key": key, **waits, "run_job_task": {"job_id": f"${{resources.jobs.{key}.id}}"}}
