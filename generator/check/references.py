"""`${...}` in settings: the CLI passes an unknown reference at validate, and fails on it at deploy."""

from collections.abc import Iterator
from typing import Any

import networkx as nx

from generator.analyze.extras import Resource
from generator.analyze.variables import PARAMETER_LISTS
from generator.analyze.warehouse import Warehouse
from generator.diagnostics.codes import Code
from generator.diagnostics.problems import KeyPath, Place
from generator.diagnostics.report import Report
from generator.jobs.references import BundleReference, bundle_references, has_bundle_reference
from generator.model.project import Project
from generator.model.settings import Settings
from generator.plan.faults import cycles

_OF_THE_BUNDLE = ("name", "target", "uuid", "git.branch", "git.commit", "git.origin_url")
_OF_THE_WORKSPACE = ("host", "root_path", "file_path", "artifact_path", "resource_path", "state_path")
_OF_THE_USER = ("userName", "short_name", "domain_friendly_name", "id", "displayName")
BUILT_IN = (
    *(f"bundle.{name}" for name in _OF_THE_BUNDLE),
    *(f"workspace.{name}" for name in _OF_THE_WORKSPACE),
    *(f"workspace.current_user.{name}" for name in _OF_THE_USER),
)
#: A load's settings that reach its job. The others end up in its notebook.
_IN_THE_JOB = frozenset(("task", "raw_task", "parameters", "libraries", "description", "notify"))


def check_references(warehouse: Warehouse, job_keys: set[str], variables: set[str], report: Report) -> None:
    """`variables` are the generated ones."""
    project, extras = warehouse.project, warehouse.extras
    _check_names(warehouse, variables, report)
    _check_cycles(project, report)
    known = {*BUILT_IN, *(f"var.{name}" for name in (*variables, *project.variables, *extras.variables))}
    resources = {f"resources.jobs.{key}" for key in job_keys}
    resources |= {f"resources.{extra.type}.{extra.key}" for extra in extras.resources}

    for extra in extras.resources:
        _check_extra(extra, known | resources, report)
    for path, text in _texts_in_jobs(warehouse):
        # A compute's `install` is at most this deep, in a target's override.
        if "install" in path[:5]:
            report.error(Code.UNKNOWN_REFERENCE, "the init script is a file, in which `${...}` is not resolved", *path)
            continue
        for reference in bundle_references(text):
            _check_reference(reference, known, resources, report.place(*path), report)


def _check_names(warehouse: Warehouse, generated: set[str], report: Report) -> None:
    declared = [(name, report.place("variables", name)) for name in warehouse.project.variables]
    taken = set(generated)
    for name, place in (*declared, *warehouse.extras.variables.items()):
        if name in taken:
            report.at(place, Code.KEY_CLASH, f"the bundle has a variable `{name}` already; rename this one")
        elif name.startswith(PARAMETER_LISTS):
            message = f"variables that start with `{PARAMETER_LISTS}` hold the jobs' parameters; rename this one"
            report.at(place, Code.KEY_CLASH, message)
        taken.add(name)


def _check_cycles(project: Project, report: Report) -> None:
    for target in project.targets.values():
        graph: nx.DiGraph[str] = nx.DiGraph()
        for name, variable in project.variables.items():
            for reference in bundle_references(target.variables.get(name, variable.default) or ""):
                if reference.variable:
                    graph.add_edge(name, reference.variable)
        for cycle in cycles(graph):
            message = f"variables refer to each other in a cycle: {' -> '.join(reversed(cycle))}"
            report.error(Code.CYCLE, message, "variables", cycle[0])


def _check_extra(extra: Resource, known: set[str], report: Report) -> None:
    """The user's own resources may use all that the CLI knows. So only what they need from this bundle is checked."""
    for _, text in _texts(extra.settings, ()):
        for reference in bundle_references(text):
            name = f"var.{reference.variable}" if reference.variable else reference.resource
            if name and name not in known and not has_bundle_reference(name):
                report.unknown(Code.UNKNOWN_REFERENCE, "bundle reference", name, known, extra.place)


def _check_reference(
    reference: BundleReference, known: set[str], resources: set[str], place: Place, report: Report
) -> None:
    if reference.closed and reference.parts[0] == "resources":
        names_a_field = len(reference.parts) > 3
        if reference.resource not in resources or not names_a_field:
            ids = [f"{resource}.id" for resource in resources]
            report.unknown(Code.UNKNOWN_REFERENCE, "resource", reference.name, ids, place)
        return
    # What follows a variable's name is a part of its value.
    name = f"var.{reference.variable}" if reference.variable else reference.name
    if not reference.closed or name not in known:
        advice = "the CLI takes every `${` for one, and nothing escapes it"
        report.unknown(Code.UNKNOWN_REFERENCE, "bundle reference", reference.name, known, place, advice)


def _texts_in_jobs(warehouse: Warehouse) -> Iterator[tuple[KeyPath, str]]:
    project = warehouse.project
    for key in project.model_fields_set - {"tuning"}:
        yield from _texts(getattr(project, key), (key,))
    for name, load in warehouse.metadata.loads.items():
        for key in load.model_fields_set & _IN_THE_JOB:
            yield from _texts(getattr(load, key), ("loads", name, key))


def _texts(value: Any, path: KeyPath) -> Iterator[tuple[KeyPath, str]]:
    """Each text that holds a reference, with its place."""
    if has_bundle_reference(value):
        yield path, value
    elif isinstance(value, Settings | dict):
        for key, item in dict(value).items():
            yield from _texts(item, (*path, key))
    elif isinstance(value, list | tuple):
        for index, item in enumerate(value):
            yield from _texts(item, (*path, index))
