"""A job's tasks as `task` loads, and its clusters and environments as named compute."""

import re
from collections import Counter
from dataclasses import dataclass, field
from typing import Any

from generator.analyze.binding import takes_compute, working_task
from generator.bundle.emitter import OneLine
from generator.importers.job_alerts import duration, take_alerts
from generator.importers.proposal import Notes, claim, valid_key

SERVERLESS = "serverless"
_SIZE = ("spark_version", "node_type_id", "num_workers")


@dataclass(frozen=True)
class Computes:
    """Names a job's compute as its tasks come to need it."""

    job: str
    settings: dict[str, Any]
    #: Compute names in use, in lower case.
    taken: set[str]
    notes: Notes
    named: dict[str, dict[str, Any]] = field(default_factory=dict)
    _names: dict[tuple[str, str], str] = field(default_factory=dict)

    def take(self, task: dict[str, Any]) -> str | None:
        """Removes a task's compute and gives its name; None if the task has a cluster to itself."""
        if task.get("new_cluster") == {}:
            task["new_cluster"] = _unknown_cluster(valid_key(self.job))
        found = [
            (key, task.pop(key)) for key in ("job_cluster_key", "existing_cluster_id", "environment_key") if key in task
        ]
        if "new_cluster" in task:
            return None
        kind, key = found[0] if found else ("", "")
        if (kind, key) not in self._names:
            wish = {"existing_cluster_id": "existing", "": SERVERLESS}.get(kind) or valid_key(key)
            # A build calls the environment of loads that name no compute `default`.
            wishes = [wish] * (wish.lower() != "default") + [valid_key(f"{self.job}_{wish}")]
            name = self._names[kind, key] = claim(self.taken, *wishes)
            self.named[name] = self._compute(kind, key, name)
        return self._names[kind, key]

    def unused(self) -> list[str]:
        lists = {"job_cluster_key": "job_clusters", "environment_key": "environments"}
        keys = ((kind, item[kind]) for kind, name in lists.items() for item in self.settings.get(name, ()))
        return [key for kind, key in keys if (kind, key) not in self._names]

    def _compute(self, kind: str, key: str, name: str) -> dict[str, Any]:
        if kind == "existing_cluster_id":
            return {kind: key}
        items = self.settings.get("job_clusters" if kind == "job_cluster_key" else "environments", ())
        given: dict[str, Any] = next((item for item in items if item.get(kind) == key), {})
        if kind == "job_cluster_key" and not given.keys() & {"serverless_compute", "serverless_compute_id"}:
            return {"cluster": given.get("new_cluster") or _unknown_cluster(name)}
        if key and not given:
            self.notes.to_supply.append(
                f"the `dependencies` of the compute `{name}`: the job has no environment `{key}`"
            )
        spec = {**given, **given.get("spec", {})}
        version = spec.pop("environment_version", None) or spec.get("client")
        lines = spec.pop("dependencies", []) + spec.pop("java_dependencies", [])
        for lost in sorted(spec.keys() - {kind, "spec", "client"}):
            self.notes.left_out.append(f"`{lost}` of `{key}`: serverless compute has no such setting here")
        return {SERVERLESS: _given(environment_version=version, dependencies=lines)}


def _unknown_cluster(name: str) -> dict[str, str]:
    return {key: f"${{var.{name}_{key}}}" for key in _SIZE}


def as_load(task: dict[str, Any], names: dict[str, str], computes: Computes) -> dict[str, Any]:
    """What has a setting of ours moves there. The rest stays under `task`."""
    work = working_task(task)
    del task["task_key"]
    waits = [
        OneLine(load=names[other["task_key"]], outcome=other["outcome"])
        if "outcome" in other
        else names[other["task_key"]]
        for other in task.pop("depends_on", ())
    ]
    load = _given(description=task.pop("description", None), depends_on=waits, run_if=task.pop("run_if", None))
    if takes_compute(work):
        load |= _given(compute=computes.take(work), libraries=list(map(_library, work.pop("libraries", ()))))
        if SERVERLESS in computes.named.get(load.get("compute", ""), ()):
            stated = work.get("disable_auto_optimization")
            load["auto_optimization"] = stated is None
            if stated is True:
                del work["disable_auto_optimization"]
    else:
        for key in sorted(work.keys() & {"job_cluster_key", "environment_key", "libraries"}):
            computes.notes.left_out.append(f"`{key}` on tasks that use no compute of the job")
            del work[key]
    if "condition_task" not in work:
        load |= _take_attempts(work) | take_alerts(task)
    return load | {"task": task}


def _library(library: dict[str, Any]) -> Any:
    """In the short form, where that reads back the same."""
    match library:
        case {"pypi": {"package": str(package), **rest}} if not rest and re.fullmatch(r"[\w-]+([=<>~!].*\d)?", package):
            return package if len(library) == 1 else library
        case {"whl": str(path), **rest} if not rest and path.endswith(".whl"):
            return path
    return OneLine(library)


def _take_attempts(task: dict[str, Any]) -> dict[str, Any]:
    taken: dict[str, Any] = {"retries": 0}
    if isinstance(task.get("max_retries"), int):
        taken["retries"] = task.pop("max_retries")
        millis = task.get("min_retry_interval_millis")
        if isinstance(millis, int) and not millis % 1000 and (interval := duration(millis // 1000)):
            taken["retry_interval"] = interval
            del task["min_retry_interval_millis"]
        taken["retry_on_timeout"] = task.get("retry_on_timeout") is True and task.pop("retry_on_timeout")
    if timeout := duration(task.get("timeout_seconds")):
        taken["timeout"] = timeout
        del task["timeout_seconds"]
    return taken


def take_defaults(loads: list[dict[str, Any]], inherited: dict[str, Any]) -> dict[str, Any]:
    """Moves repeated settings out of the loads, for their batch. A value that is `inherited` anyway is left unsaid."""
    defaults = {}
    attempting = [load for load in loads if "retries" in load]
    affected = {
        "compute": [load for load in loads if "compute" in load],
        "auto_optimization": [load for load in loads if "auto_optimization" in load],
        "retries": attempting,
        "retry_interval": [load for load in attempting if load["retries"]],
        "retry_on_timeout": [load for load in attempting if load["retries"]],
        "timeout": attempting,
    }
    for key, group in affected.items():
        counts = Counter(load.get(key) for load in group)
        value = inherited.get(key)
        # A load cannot say that it has no value, and a default must save more lines than the one it takes.
        if counts and None not in counts and max(counts.values()) > counts[value] + 1:
            value = defaults[key] = counts.most_common(1)[0][0]
        for load in group:
            if load.get(key) == value:
                load.pop(key, None)
    working = [load for load in loads if takes_compute(working_task(load["task"]))]
    lists = [load.get("libraries", []) for load in working]
    if len(lists) > 1 and (shared := [library for library in lists[0] if all(library in own for own in lists)]):
        defaults["libraries"] = shared
        for load in working:
            load["libraries"] = [library for library in load["libraries"] if library not in shared]
            if not load["libraries"]:
                del load["libraries"]
    return defaults


def _given(**fields: Any) -> dict[str, Any]:
    return {key: value for key, value in fields.items() if value}
