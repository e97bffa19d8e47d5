"""Which compute a load runs on, and which libraries it brings."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from generator.analyze.warehouse import CheckedLoad, Warehouse
from generator.diagnostics.problems import KeyPath
from generator.model.compute import Compute, Serverless
from generator.model.files import in_project
from generator.reader.metadata import Variant

#: The environment key of loads that name no compute.
UNNAMED = "default"
_SERVERLESS = Compute(serverless=Serverless())
_ON_SPARK = (
    "notebook_task",
    "spark_python_task",
    "python_wheel_task",
    "spark_jar_task",
    "spark_submit_task",
    "dbt_task",
)


class Binding(NamedTuple):
    name: str
    #: None when the task names a cluster itself.
    compute: Compute | None
    #: Those of the load, its batch and the defaults, each with the path that declares it.
    libraries: tuple[tuple[dict[str, Any], KeyPath], ...]


def working_task(task: Mapping[str, Any]) -> Any:
    """The task that does the work: the inner one of a `for_each_task`."""
    each = task.get("for_each_task")
    return each["task"] if isinstance(each, dict) and isinstance(each.get("task"), dict) else task


def takes_compute(task: Mapping[str, Any]) -> bool:
    return any(kind in task for kind in _ON_SPARK) and "warehouse_id" not in task.get("notebook_task", ())


def binding(load: CheckedLoad, variant: Variant) -> Binding | None:
    """None for a task that takes no compute of ours, such as a pipeline's."""
    project, settings = variant.project, variant.loads[load.settings.name]
    task = working_task(load.program.task or {"notebook_task": {}})
    if not takes_compute(task):
        return None
    levels = (
        (("defaults",), project.defaults),
        (("batches", settings.batch), project.batches[settings.batch]),
        (("loads", settings.name), settings),
    )
    libraries = [
        (library, (*path, "libraries", index))
        for path, level in levels
        for index, library in enumerate(level.libraries)
    ]
    if isinstance(own := task.get("libraries"), list):
        libraries += [
            (library, ("loads", settings.name, "task", "libraries", index)) for index, library in enumerate(own)
        ]
    name = project.of_load(settings, "compute")
    brings_its_own = any(
        key in fields
        for key in ("new_cluster", "existing_cluster_id")
        for fields in (task, *(level.raw_task for _, level in levels))
    )
    compute = None if brings_its_own else project.compute.get(name, _SERVERLESS)
    return Binding(name or UNNAMED, compute, tuple(libraries))


def compute_libraries(name: str, compute: Compute) -> list[tuple[dict[str, Any], KeyPath]]:
    lists = {
        ("libraries",): compute.libraries,
        ("serverless", "dependencies"): compute.serverless.libraries if compute.serverless else (),
    }
    return [
        (library, ("compute", name, *path, index))
        for path, libraries in lists.items()
        for index, library in enumerate(libraries)
    ]


def libraries_in_use(warehouse: Warehouse, variant: Variant) -> dict[tuple[KeyPath, bool], Any]:
    """By the path that declares each, and whether it is installed on serverless. One can be both."""
    libraries = {}
    for name, compute in variant.project.compute.items():
        for library, path in compute_libraries(name, compute):
            libraries[path, bool(compute.serverless)] = library
    for load in warehouse.loads.values():
        if bound := binding(load, variant):
            on_serverless = bool(bound.compute and bound.compute.serverless)
            for library, path in bound.libraries:
                libraries[path, on_serverless] = library
    return libraries


def project_library(library: Any) -> tuple[str, str] | None:
    """The kind and path of a library that is a file of the project."""
    files = ((kind, library.get(kind)) for kind in ("whl", "jar", "requirements")) if isinstance(library, dict) else ()
    return next(((kind, path) for kind, path in files if path and in_project(path)), None)


def from_git(settings: dict[str, Any]) -> bool:
    return settings.get("source") == "GIT" or any(
        isinstance(part, dict) and from_git(part) for part in settings.values()
    )
