"""One job as metadata: a workflow that starts it, and a flat batch that holds its tasks."""

import re
from dataclasses import dataclass
from typing import Any

from generator.diagnostics.problems import listed
from generator.importers.job_alerts import duration, fits, take_alerts, take_start
from generator.importers.job_settings import with_texts, working_task
from generator.importers.job_tasks import SERVERLESS, Computes, as_load, take_defaults
from generator.importers.proposal import Notes, claim, with_suffix
from generator.jobs.references import DynamicValue, dynamic_values_in, fill_dynamic_values
from generator.jobs.task import Task
from generator.model.inherited import JobSettings
from generator.model.load import Load
from generator.model.names import as_key, is_ours
from generator.model.project import Defaults
from generator.runtime.parameters import DT

#: Raw job fields for the job that holds the tasks...
_OF_THE_TASKS = ("git_source", "performance_target", "environment_variables")
#: ...and those that the workflow's job needs as well.
_OF_BOTH = ("run_as", "budget_policy_id", "usage_policy_id", "parent_path", "tags", "max_concurrent_runs")


@dataclass(frozen=True)
class Destination:
    """The project that jobs are added to. The sets hold names in use, in lower case."""

    defaults: Defaults
    parameters: dict[str, str]
    jobs: set[str]
    loads: set[str]
    computes: set[str]


def job_metadata(key: str, settings: dict[str, Any], into: Destination, notes: Notes) -> dict[str, Any]:
    """Takes `settings` apart: each step removes the fields that it has dealt with. Loads keep the tasks' order."""
    parameters = _parameters(settings, into, notes)
    names = {task["task_key"]: _load_name(task["task_key"], key, into, notes) for task in settings["tasks"]}
    tasks = _rewritten(settings.pop("tasks"), names, parameters)
    _note_changes(tasks, notes)
    # Muting on a workflow is passed down to tasks that alert; on a job it is not.
    alerts = take_alerts(settings, mutes=not any(map(_alerts, tasks)))

    computes = Computes(key, settings, into.computes, notes)
    loads = {}
    for task in tasks:
        name = names[task["task_key"]]
        loads[name] = as_load(task, names, computes)
    unused = computes.unused()
    if unused:
        notes.left_out.append(f"the compute {listed(unused)}, which no task uses")
    settings.pop("job_clusters", None)
    settings.pop("environments", None)

    # One job with no lanes has exactly the old edges.
    batch: dict[str, Any] = {"layout": "flat", "threads": "unlimited"}
    batch |= _defaults(loads, computes, into.defaults, notes)
    if into.defaults.on_failure == "continue":  # A flat batch cannot take that.
        batch["on_failure"] = "stop"
    _tidy_git_source(settings, loads, notes)
    shared = _shared(settings, into.defaults)
    batch |= {**shared, "parameters": parameters, "raw_job": _raw_job_of_batch(settings)}
    batch_name = claim(into.jobs, with_suffix(key, "tasks"))

    workflow = {"batches": [batch_name], **_workflow(settings, into.defaults, notes), **alerts, **shared}
    workflow["raw_job"] = settings  # all that is left
    return {
        "workflows": {key: _stated(workflow)},
        "batches": {batch_name: _stated(batch)},
        "compute": computes.named,
        "loads": loads,
    }


def _alerts(task: dict[str, Any]) -> bool:
    return "email_notifications" in task or "webhook_notifications" in task


def _raw_job_of_batch(settings: dict[str, Any]) -> dict[str, Any]:
    raw_job = {}
    for field in _OF_THE_TASKS:
        if field in settings:
            raw_job[field] = settings.pop(field)
    for field in _OF_BOTH:
        if field in settings:
            raw_job[field] = settings[field]
    return raw_job


def _workflow(settings: dict[str, Any], project: Defaults, notes: Notes) -> dict[str, Any]:
    workflow = {"description": settings.pop("description", None), **take_start(settings, notes)}
    timeout = duration(settings.get("timeout_seconds"))
    if timeout:
        workflow["job_timeout"] = timeout
        del settings["timeout_seconds"]
    queue = settings.get("queue", {}).get("enabled", True)
    if isinstance(queue, bool):
        settings.pop("queue", None)
        queues_anyway = project.queue is not False
        if queue != queues_anyway:
            workflow["queue"] = queue
    return workflow


def _load_name(task: str, job: str, into: Destination, notes: Notes) -> str:
    valid = task if fits(Load, {"name": task, "batch": job}) else as_key(f"task_{task}")
    name = claim(into.loads, valid, as_key(f"{job}_{task}"))
    if name != task:
        reason = "its name is taken or not valid; change any `taskValues.get` that names it"
        notes.to_check.append(f"the task `{task}` is now `{name}`: {reason}")
    return name


def _parameters(settings: dict[str, Any], into: Destination, notes: Notes) -> dict[str, str]:
    parameters = {}
    for parameter in settings.pop("parameters", ()):
        name, default = parameter["name"], parameter["default"]
        lost = f"the default `{default}` of the parameter `{name}`"
        if is_ours(name):
            note = f"{lost}: every generated job has its own `{name}`, and tasks now get that"
            if name == DT:
                note += "; it is an instant, not a date, under a schedule outside UTC or several a day"
            notes.left_out.append(note)
            continue
        parameters[name] = into.parameters.setdefault(name, default)
        if parameters[name] != default:
            notes.left_out.append(f"{lost}: a project has one default for a name, here `{parameters[name]}`")
    return parameters


def _rewritten(tasks: list[dict[str, Any]], names: dict[str, str], parameters: dict[str, str]) -> list[dict[str, Any]]:
    """Only the workflow's job is triggered, so what the trigger knows reaches the tasks as further `parameters`."""

    def rewritten(reference: DynamicValue) -> DynamicValue:
        if reference.task in names:
            return reference.of_task(names[reference.task])
        if reference.name.startswith("job.trigger."):
            name = as_key(reference.name.removeprefix("job."))
            parameters[name] = str(DynamicValue(reference.inside.strip()))
            return DynamicValue(f"job.parameters.{name}")
        return reference

    return list(with_texts(tasks, lambda text: fill_dynamic_values(text, rewritten)))


def _note_changes(tasks: list[dict[str, Any]], notes: Notes) -> None:
    own = sorted({reference.name for reference in dynamic_values_in(tasks)} & {"job.id", "job.name", "job.run_id"})
    if own:
        notes.to_check.append(f"in tasks, {listed(own)} now describe the batch's job, which the workflow's job starts")
    # Databricks pushes job parameters down into a wheel's named parameters.
    wheels = []
    for task in tasks:
        if "named_parameters" in working_task(task).get("python_wheel_task", ()):
            wheels.append(task["task_key"])
    if wheels:
        notes.to_check.append(
            f"`--dt` and the other generated job parameters are now among the arguments of {listed(wheels)}"
        )


def _defaults(loads: dict[str, Any], computes: Computes, project: Defaults, notes: Notes) -> dict[str, Any]:
    """Moves what the loads repeat to their batch."""
    # Serverless without settings is what a load gets that names no compute, so it may need no name.
    plain = next((name for name, compute in computes.named.items() if compute == {SERVERLESS: {}}), None)
    inherited = {
        "compute": project.compute or plain,
        "auto_optimization": bool(project.auto_optimization),
        "retries": project.retries or 0,
        "retry_on_timeout": bool(project.retry_on_timeout),
    }
    defaults = take_defaults(list(loads.values()), inherited)
    still_named = {level.get("compute") for level in (defaults, *loads.values())}
    if plain and plain not in still_named:
        del computes.named[plain]

    # No load or batch can say that it does without these.
    unavoidable = ("timeout", "retry_interval", "libraries", "raw_task", "job_timeout", "tags", "raw_job")
    applying = [key for key in (*unavoidable, "notify") if getattr(project, key)]
    if applying:
        notes.to_check.append(f"the project's defaults for {listed(applying)} now apply to the job too")
    return defaults


def _shared(settings: dict[str, Any], project: Defaults) -> dict[str, Any]:
    """Takes the settings that both jobs need: tags reach the clusters, and a run must not wait at the second job."""
    shared: dict[str, Any] = {"tags": {}}
    for key, tag in settings.pop("tags", {}).items():
        if fits(JobSettings, {"tags": {key: tag}}):
            shared["tags"][key] = tag
        else:  # Our `tags` must be valid on every cloud. Others go on as raw fields.
            settings.setdefault("tags", {})[key] = tag

    runs = settings.get("max_concurrent_runs", 1)
    if fits(JobSettings, {"max_concurrent_runs": runs}):
        settings.pop("max_concurrent_runs", None)
        if runs != (project.max_concurrent_runs or 1):
            shared["max_concurrent_runs"] = runs
    return shared


def _tidy_git_source(settings: dict[str, Any], loads: dict[str, Any], notes: Notes) -> None:
    git = settings.get("git_source")
    if not git:
        return
    if not any(Task(load["task"]).from_git for load in loads.values()):
        del settings["git_source"]
        notes.left_out.append("`git_source`, which no task uses")
        return
    without_password, found = re.subn(r"(?<=://)[^/@]*:[^/]*@", "", git.get("git_url", ""))
    if found:
        git["git_url"] = without_password
        notes.left_out.append("the password in `git_url`; give the job's owner a Git credential")


def _stated(settings: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in settings.items() if value not in (None, {})}
