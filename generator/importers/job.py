"""`gen import job`: existing jobs into metadata that builds."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from generator.bundle.emitter import to_yaml
from generator.check import variables as generated
from generator.compiler import Compilation
from generator.diagnostics.codes import Code
from generator.diagnostics.problems import BadMetadata, KeyPath, Place, Problem, Refusal, listed, suggest
from generator.importers.job_files import JobFiles
from generator.importers.job_metadata import Destination, job_metadata
from generator.importers.job_settings import dotted, typed_settings
from generator.importers.job_source import Job, Source, section
from generator.importers.job_variables import Variables
from generator.importers.layout import metadata_yaml
from generator.importers.proposal import (
    PROJECT_FILE,
    Notes,
    Proposal,
    claim,
    existing_project,
    lowered,
    trial,
    valid_key,
)
from generator.model.project import DEFAULT_WORKFLOW, Defaults
from generator.reader.yaml_text import parse_yaml

#: What a build refuses inside these is left out, and named. Anything else would change what runs, and stops the import.
_DISPENSABLE = {
    *("base_parameters", "named_parameters", "job_parameters", "parameters"),
    *("cluster", "new_cluster", "libraries", "dependencies", "targets"),
}
_TAKES_OVER = "a deploy could take that bundle's place and delete its other resources"
Documents = dict[str, dict[str, Any]]


def chosen(source: Source, keys: Sequence[str], name: str | None) -> Source:
    known = [job.key for job in source.jobs]
    if unknown := [key for key in keys if key not in known]:
        raise Refusal(f"there is no job `{unknown[0]}`{suggest(unknown[0], known)}")
    jobs = [job for job in source.jobs if job.key in (keys or known)]
    if name is not None and len(jobs) > 1:
        raise Refusal(f"--name is for one job; choose one of {listed(known)} with --job")
    return replace(source, jobs=jobs if name is None else [replace(jobs[0], key=name)])


def propose_jobs(source: Source, metadata: Path, notes: Notes) -> Proposal:
    project = existing_project(metadata)
    into = _destination(project)
    keys = _job_keys(source.jobs, into)
    files = JobFiles(source, lowered(section(source.bundle, "variables")) | lowered(_own_variables(project)))
    documents: Documents = {}
    origins: dict[KeyPath, Place] = {}
    for key, job in zip(keys, source.jobs, strict=True):
        settings = typed_settings(job, section(source.bundle, "variables"), notes)
        if job.runs_as and "run_as" not in settings:
            notes.to_check.append(
                f"`{key}` ran as `{job.runs_as}`; without a target's `run_as`, it runs as its deployer"
            )
        files.relocate(settings)
        data = job_metadata(key, settings, into, notes)
        origins |= {("loads", name): job.place("tasks", index) for index, name in enumerate(data["loads"])}
        origins |= {(part, name): job.home for part in ("workflows", "batches", "compute") for name in data[part]}
        (batch,) = data["batches"]
        documents |= {f"{batch}/loads.yml": {"loads": data.pop("loads")}, f"{batch}/job.yml": data}
    if files.copied:
        notes.to_check.append("only files that the job names are copied to `_files/`; add what they import or `%run`")
    variables = _variables(source, keys, project, into, files, notes)
    for path, data in documents.items():
        documents[path] = variables.resolved(data)
        if "workflows" in data:
            documents[path]["variables"] = dict(variables.declared)
            variables.declared.clear()
    documents |= _around(source, keys[0], project, variables, notes)
    texts = _buildable(documents, files.copied, metadata, origins, source.jobs[0].home, notes)
    tasks = sum(len(data.get("loads", ())) for data in documents.values())
    return Proposal(f"Imported {listed(keys)}: {tasks} task{'s' * (tasks != 1)}.", texts | files.copied, notes)


def _destination(project: Compilation | None) -> Destination:
    if not project:
        return Destination(Defaults(), {}, set(), set(), set())
    warehouse, settings = project.warehouse, project.warehouse.project
    layers = (job.key for batch in project.plan.batches.values() for job in batch.jobs)
    jobs = lowered([*settings.batches, *settings.workflows, *layers, *(one.key for one in warehouse.extras.resources)])
    loads, computes = lowered(warehouse.metadata.loads), lowered(settings.compute)
    return Destination(settings.defaults, dict(warehouse.parameters), jobs, loads, computes)


def _job_keys(jobs: Sequence[Job], into: Destination) -> list[str]:
    """A valid key is kept as it is: a deploy knows a job by it."""
    keys = [valid_key(job.key) for job in jobs]
    for key, job in zip(keys, jobs, strict=True):
        if key.lower() in into.jobs:
            message = f"the project has a job `{key}` already; remove that, or import this one with --name NAME"
            raise BadMetadata([Problem(job.home, Code.NOT_IMPORTABLE, message)])
    return [claim(into.jobs, key) for key in keys]


def _own_variables(project: Compilation | None) -> list[str]:
    return [*project.warehouse.project.variables, *project.warehouse.extras.variables] if project else []


def _variables(
    source: Source, keys: list[str], project: Compilation | None, into: Destination, files: JobFiles, notes: Notes
) -> Variables:
    own = _own_variables(project)
    references = [f"var.{name}" for name in own]
    if project:
        warehouse = project.warehouse
        references += [f"resources.jobs.{key}" for key in (*warehouse.batches, *warehouse.project.workflows)]
        references += [f"resources.{extra.type}.{extra.key}" for extra in warehouse.extras.resources]
        if same := [name for name in section(source.bundle, "variables") if name in own]:
            notes.to_check.append(f"the job takes the project's own values for {listed(same)}")
    known = {reference: reference for reference in references}
    known |= {f"resources.jobs.{job.key}": f"resources.jobs.{key}" for key, job in zip(keys, source.jobs, strict=True)}
    taken = lowered(
        [
            *(generated.CATALOG, generated.SCHEMA_PREFIX, *generated.STORES, *own, *files.missing.values()),
            *(f"git_{part}" for part in ("url", "provider", "branch", "tag", "commit")),
            *map(generated.parameter_variable, into.parameters),
            *(f"{name}_{ending}" for name in into.computes for ending in ("cluster", "cluster_id", "environment")),
        ]
    )
    missing = {name: path for path, name in files.missing.items()}
    return Variables(source.bundle, known, taken, missing, project is None, notes)


def _around(source: Source, key: str, project: Compilation | None, variables: Variables, notes: Notes) -> Documents:
    """What the project needs beside the jobs."""
    targets, old_name = section(source.bundle, "targets"), section(source.bundle, "bundle").get("name")
    settings: Documents = {}
    for target in targets:
        given = section(targets, target)
        carried = {
            "default": given.get("default") == "true",
            "mode": given.get("mode"),
            "host": section(given, "workspace").get("host"),
            "variables": variables.values.get(valid_key(target)),
        }
        settings[valid_key(target)] = {name: value for name, value in carried.items() if value}
        lost = [name for name in given if name not in (*carried, "workspace", "resources")]
        lost += [f"workspace.{name}" for name in section(given, "workspace") if name != "host"]
        lost += [f"resources.jobs.{job.key}" for job in source.jobs if section(given, "resources", "jobs", job.key)]
        if lost:
            notes.left_out.append(f"{listed(lost)} of the target `{target}`; see `targets` in the settings")
    if lost := [
        name for name in ("artifacts", "permissions", "presets", "run_as", "workspace") if name in source.bundle
    ]:
        notes.left_out.append(f"the bundle's {listed(lost)}")
    if not project:
        name = valid_key(f"{old_name}_gen" if old_name else key)
        if old_name:
            notes.to_check.append(f"the project is `{name}`: under the name `{old_name}`, {_TAKES_OVER}")
        return {PROJECT_FILE: {"project": name, "targets": settings}}
    if old_name == project.warehouse.project.project:
        notes.to_check.append(f"the project has the name of the bundle `{old_name}`, so {_TAKES_OVER}")
    if (
        "workflows",
        DEFAULT_WORKFLOW,
    ) not in project.report.places and DEFAULT_WORKFLOW in project.warehouse.project.workflows:
        # The first workflow that a project declares replaces the implied one, and a deploy would delete that job.
        batches = list(project.warehouse.batches)
        notes.to_check.extend([f"`{DEFAULT_WORKFLOW}` is now written out, with the batches it had"] * bool(batches))
        return {f"{DEFAULT_WORKFLOW}.yml": {"workflows": {DEFAULT_WORKFLOW: {"batches": batches}}}} if batches else {}
    if greedy := [name for name, workflow in project.warehouse.project.workflows.items() if not workflow.batches]:
        notes.to_check.append(f"{listed(greedy)} would run the imported tasks too; list its `batches`")
    return {}


def _buildable(
    documents: Documents,
    copied: dict[str, bytes],
    metadata: Path,
    origins: dict[KeyPath, Place],
    home: Place,
    notes: Notes,
) -> dict[str, bytes]:
    """The documents as files, less the details that a build refuses."""
    while True:
        # With one value on each line, a problem's line names its setting.
        texts = {name: to_yaml(_plain(data)) for name, data in documents.items()}
        problems = trial(metadata, {name: text.encode() for name, text in texts.items()} | copied)
        if not problems:
            return {name: metadata_yaml(data, Path(home.path).name) for name, data in documents.items()}
        paths = {name: _paths_by_line(text) for name, text in texts.items()}
        found = {problem: paths.get(problem.place.path, {}).get(problem.place.line, ()) for problem in problems}
        dispensable = {
            (problem.place, path): problem.message
            for problem, path in found.items()
            if _DISPENSABLE & {*path[:1], *path[2:-1]} or path[2:] == ("run_if",)
        }
        if not dispensable:
            raise BadMetadata(
                Problem(
                    origins.get(path[:2], home),
                    Code.NOT_IMPORTABLE,
                    f"`{dotted(path) or problem.place}` would not build: {problem.message}",
                )
                for problem, path in found.items()
            )
        # From the end, so that removing a list's item does not renumber the next one to go.
        for (place, path), message in sorted(dispensable.items(), key=lambda item: item[0][0], reverse=True):
            _remove(documents[place.path], path)
            notes.left_out.append(f"`{dotted(path)}`: {message}")


def _plain(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    return [_plain(item) for item in value] if isinstance(value, list) else value


def _paths_by_line(text: str) -> dict[int, KeyPath]:
    places = next(parse_yaml(text, "", lambda *_: None)).places
    return {places[path].line: path for path in sorted(places, key=len, reverse=True)}


def _remove(data: Any, path: Iterable[str | int]) -> None:
    *above, last = path
    for step in above:
        data = data[step]
    del data[last]
