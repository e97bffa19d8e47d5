"""`${...}` in settings: the CLI passes an unknown reference at validate, and fails on it at deploy."""

from collections.abc import Iterator
from typing import Any

import networkx as nx

from generator.analyze.warehouse import Warehouse
from generator.diagnostics.codes import Code
from generator.diagnostics.problems import KeyPath
from generator.diagnostics.report import Report
from generator.jobs.references import bundle_references, has_bundle_reference
from generator.model.project import Project
from generator.model.settings import Settings
from generator.plan.faults import cycles

_USER = ("userName", "short_name", "domain_friendly_name", "id", "displayName")
BUILT_IN = (
    *(f"bundle.{name}" for name in ("name", "target", "uuid", "git.branch", "git.commit", "git.origin_url")),
    *(
        f"workspace.{name}"
        for name in ("host", "root_path", "file_path", "artifact_path", "resource_path", "state_path")
    ),
    *(f"workspace.current_user.{name}" for name in _USER),
)
#: A load's settings that reach its job. The others end up in its notebook.
_IN_THE_JOB = frozenset(("task", "raw_task", "parameters", "libraries", "description", "notify"))


def check_references(warehouse: Warehouse, job_keys: set[str], variables: set[str], report: Report) -> None:
    """`variables` are the generated ones."""
    project, extras = warehouse.project, warehouse.extras
    declared = {name: report.place("variables", name) for name in project.variables}
    for name, place in (*declared.items(), *extras.variables.items()):
        if name in variables or declared.get(name, place) != place:
            report.at(place, Code.KEY_CLASH, f"the bundle has a variable `{name}` already; rename this one")
    known = {*BUILT_IN, *(f"var.{name}" for name in (*variables, *declared, *extras.variables))}
    resources = {
        *(f"resources.jobs.{key}" for key in job_keys),
        *(f"resources.{extra.type}.{extra.key}" for extra in extras.resources),
    }
    texts = [text for key in project.model_fields_set - {"tuning"} for text in _texts(getattr(project, key), (key,))]
    for name, load in warehouse.metadata.loads.items():
        for key in load.model_fields_set & _IN_THE_JOB:
            texts += _texts(getattr(load, key), ("loads", name, key))
    _check_cycles(project, report)
    for extra in extras.resources:
        for _, text in _texts(extra.settings, ()):
            for found in bundle_references(text):
                reference = f"var.{found.variable}" if found.variable else found.resource
                if reference and not has_bundle_reference(reference) and reference not in known | resources:
                    report.unknown(
                        Code.UNKNOWN_REFERENCE, "bundle reference", reference, known | resources, extra.place
                    )
    for path, text in texts:
        if "install" in path[:5]:
            report.error(Code.UNKNOWN_REFERENCE, "the init script is a file, in which `${...}` is not resolved", *path)
            continue
        for found in bundle_references(text):
            reference, closed, parts = found.name, found.closed, found.parts
            if parts[0] == "resources" and closed:
                if ".".join(parts[:3]) not in resources or len(parts) < 4:
                    report.unknown(
                        Code.UNKNOWN_REFERENCE,
                        "resource",
                        reference,
                        (f"{key}.id" for key in resources),
                        report.place(*path),
                    )
            elif not closed or not (reference in known or (parts[0] == "var" and ".".join(parts[:2]) in known)):
                advice = "the CLI takes every `${` for one, and nothing escapes it"
                report.unknown(
                    Code.UNKNOWN_REFERENCE, "bundle reference", reference, known, report.place(*path), advice
                )


def _check_cycles(project: Project, report: Report) -> None:
    for target in project.targets.values():
        values = {
            name: target.variables.get(name, variable.default) or "" for name, variable in project.variables.items()
        }
        graph = nx.DiGraph(
            (name, other.variable) for name in values for other in bundle_references(values[name]) if other.variable
        )
        for cycle in cycles(graph):
            report.error(
                Code.CYCLE,
                f"variables refer to each other in a cycle: {' -> '.join(reversed(cycle))}",
                "variables",
                cycle[0],
            )


def _texts(value: Any, path: KeyPath) -> Iterator[tuple[KeyPath, str]]:
    if isinstance(value, str):
        if "${" in value:
            yield path, value
    elif isinstance(value, Settings | dict | list | tuple):
        for key, item in (
            value.items() if isinstance(value, dict) else value if isinstance(value, Settings) else enumerate(value)
        ):
            yield from _texts(item, (*path, key))
