"""One job as metadata: a workflow that starts it, and a flat batch that holds its tasks."""

import re
from dataclasses import dataclass
from typing import Any

from generator.analyze.binding import from_git, working_task
from generator.diagnostics.problems import listed
from generator.importers.job_alerts import duration, fits, take_alerts, take_start
from generator.importers.job_settings import with_texts
from generator.importers.job_tasks import SERVERLESS, Computes, as_load, take_defaults
from generator.importers.proposal import Notes, claim
from generator.jobs.references import DynamicValue, dynamic_values_in, fill_dynamic_values
from generator.model.inherited import JobSettings
from generator.model.load import Load
from generator.model.names import as_key, is_ours
from generator.model.project import Defaults
from generator.runtime.parameters import DT

#: Raw job fields for the job that holds the tasks, and those that the workflow's job needs as well.
_OF_THE_TASKS = ("git_source", "performance_target", "environment_variables")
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
    """Takes `settings` apart. The loads are in the order of the tasks."""
    parameters = _parameters(settings, into, notes)
    names = {task["task_key"]: _load_name(task["task_key"], key, into, notes) for task in settings["tasks"]}
    tasks = _rewritten(settings.pop("tasks"), names, parameters)
    _note_changes(tasks, notes)
    computes = Computes(key, settings, into.computes, notes)
    loads = {names[task["task_key"]]: task for task in tasks}
    # Muting on a workflow is passed down to tasks that alert; on a job it is not.
    alerts = take_alerts(settings, mutes=not any(field.endswith("_notifications") for task in tasks for field in task))
    loads = {name: as_load(task, names, computes) for name, task in loads.items()}
    if unused := computes.unused():
        notes.left_out.append(f"the compute {listed(unused)}, which no task uses")
    batch: dict[str, Any] = {"layout": "flat", "threads": "unlimited"} | _defaults(
        loads, computes, into.defaults, notes
    )
    if into.defaults.on_failure == "continue":
        batch["on_failure"] = "stop"
    for field in ("job_clusters", "environments"):
        settings.pop(field, None)
    if not any(from_git(load["task"]) for load in loads.values()) and settings.pop("git_source", None):
        notes.left_out.append("`git_source`, which no task uses")
    _hide_password(settings.get("git_source", {}), notes)
    shared = _shared(settings, into.defaults)
    batch |= shared | {"parameters": parameters}
    batch["raw_job"] = {field: settings.pop(field) for field in _OF_THE_TASKS if field in settings}
    batch["raw_job"] |= {field: settings[field] for field in _OF_BOTH if field in settings}
    name = claim(into.jobs, f"{key[:90].rstrip('_-')}_tasks")
    workflow = {"batches": [name], "description": settings.pop("description", None)} | take_start(settings, notes)
    if timeout := duration(settings.get("timeout_seconds")):
        workflow["job_timeout"] = timeout
        del settings["timeout_seconds"]
    if isinstance(queue := settings.get("queue", {}).get("enabled", True), bool):
        settings.pop("queue", None)
        workflow["queue"] = None if queue == (into.defaults.queue is not False) else queue
    workflow |= alerts | shared | {"raw_job": settings}
    return {
        "workflows": {key: _stated(workflow)},
        "batches": {name: _stated(batch)},
        "compute": computes.named,
        "loads": loads,
    }


def _load_name(task: str, job: str, into: Destination, notes: Notes) -> str:
    valid = task if fits(Load, {"name": task, "batch": job}) else as_key(f"task_{task}")
    name = claim(into.loads, valid, as_key(f"{job}_{task}"))
    if name != task:
        reason = "its name is taken or not valid; change any `taskValues.get` that names it"
        notes.to_check.append(f"the task `{task}` is now `{name}`: {reason}")
    return name


def _parameters(settings: dict[str, Any], into: Destination, notes: Notes) -> dict[str, str]:
    parameters = {}
    for name, default in ((parameter["name"], parameter["default"]) for parameter in settings.pop("parameters", ())):
        lost = f"the default `{default}` of the parameter `{name}`"
        if is_ours(name):
            form = "; it is an instant, not a date, under a schedule outside UTC or several a day" * (name == DT)
            notes.left_out.append(f"{lost}: every generated job has its own `{name}`, and tasks now get that{form}")
        else:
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
    wheels = [
        task["task_key"] for task in tasks if "named_parameters" in working_task(task).get("python_wheel_task", ())
    ]
    if wheels:
        notes.to_check.append(
            f"`--dt` and the other generated job parameters are now among the arguments of {listed(wheels)}"
        )


def _defaults(loads: dict[str, Any], computes: Computes, project: Defaults, notes: Notes) -> dict[str, Any]:
    inherited = {
        "auto_optimization": bool(project.auto_optimization),
        "retries": project.retries or 0,
        "retry_on_timeout": bool(project.retry_on_timeout),
    }
    plain = next((name for name, compute in computes.named.items() if compute == {SERVERLESS: {}}), None)
    defaults = take_defaults(list(loads.values()), inherited | {"compute": project.compute or plain})
    if plain and not any(level.get("compute") == plain for level in (defaults, *loads.values())):
        del computes.named[plain]
    unstated = ("timeout", "retry_interval", "libraries", "raw_task", "job_timeout", "tags", "raw_job")
    if applying := [key for key in unstated if getattr(project, key)]:
        notes.to_check.append(f"the project's defaults for {listed(applying)} now apply to the job too")
    return defaults


def _shared(settings: dict[str, Any], project: Defaults) -> dict[str, Any]:
    """Takes the settings that both jobs need: tags reach the clusters, and a run must not wait at the second job."""
    tags = settings.pop("tags", {})
    shared: dict[str, Any] = {
        "tags": {key: tag for key, tag in tags.items() if fits(JobSettings, {"tags": {key: tag}})}
    }
    if others := {key: tag for key, tag in tags.items() if key not in shared["tags"]}:
        settings["tags"] = others
    if fits(JobSettings, {"max_concurrent_runs": (runs := settings.get("max_concurrent_runs", 1))}):
        settings.pop("max_concurrent_runs", None)
        shared["max_concurrent_runs"] = None if runs == (project.max_concurrent_runs or 1) else runs
    return shared


def _hide_password(git: dict[str, Any], notes: Notes) -> None:
    if (url := re.sub(r"(?<=://)[^/@]*:[^/]*@", "", git.get("git_url", ""))) != git.get("git_url", ""):
        git["git_url"] = url
        notes.left_out.append("the password in `git_url`; give the job's owner a Git credential")


def _stated(settings: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in settings.items() if value not in (None, {})}
