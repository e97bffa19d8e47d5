"""What a project needs beside imported jobs: a name and targets if it is new, and else its old workflows kept."""

from typing import Any

from generator.compiler import Compilation
from generator.diagnostics.problems import listed
from generator.importers.job_source import JobSource, section
from generator.importers.job_variables import Variables
from generator.importers.proposal import PROJECT_FILE, Documents, Notes, valid_key
from generator.model.project import DEFAULT_WORKFLOW

_TAKES_OVER = "a deploy could take that bundle's place and delete its other resources"
_NOT_CARRIED = ("artifacts", "permissions", "presets", "run_as", "workspace")


def project_documents(
    source: JobSource, job_key: str, project: Compilation | None, variables: Variables, notes: Notes
) -> Documents:
    targets = {}
    for target in section(source.bundle, "targets"):
        targets[valid_key(target)] = _target(target, source, variables, notes)
    lost = [name for name in _NOT_CARRIED if name in source.bundle]
    if lost:
        notes.left_out.append(f"the bundle's {listed(lost)}")

    # By default a bundle's name and target decide where its deployment state is kept.
    old_name = section(source.bundle, "bundle").get("name")
    if project:
        if old_name == project.warehouse.project.project:
            notes.to_check.append(f"the project has the name of the bundle `{old_name}`, so {_TAKES_OVER}")
        return _kept_workflows(project, notes)
    name = valid_key(job_key)
    if old_name:
        name = valid_key(f"{old_name}_gen")
        notes.to_check.append(f"the project is `{name}`: under the name `{old_name}`, {_TAKES_OVER}")
    return {PROJECT_FILE: {"project": name, "targets": targets}}


def _target(target: str, source: JobSource, variables: Variables, notes: Notes) -> dict[str, Any]:
    given = section(source.bundle, "targets", target)
    workspace = section(given, "workspace")
    carried = {
        "default": given.get("default") == "true",
        "mode": given.get("mode"),
        "host": workspace.get("host"),
        "variables": variables.values.get(valid_key(target)),
    }
    lost = [name for name in given if name not in (*carried, "workspace", "resources")]
    lost += [f"workspace.{name}" for name in workspace if name != "host"]
    for job in source.jobs:
        if section(given, "resources", "jobs", job.key):
            lost.append(f"resources.jobs.{job.key}")
    if lost:
        notes.left_out.append(f"{listed(lost)} of the target `{target}`; see `targets` in the settings")
    return {name: value for name, value in carried.items() if value}


def _kept_workflows(project: Compilation, notes: Notes) -> Documents:
    workflows = project.warehouse.project.workflows
    is_implied = DEFAULT_WORKFLOW in workflows and ("workflows", DEFAULT_WORKFLOW) not in project.report.places
    if not is_implied:
        run_everything = [name for name, workflow in workflows.items() if not workflow.batches]
        if run_everything:
            notes.to_check.append(f"{listed(run_everything)} would run the imported tasks too; list its `batches`")
        return {}

    # The first workflow that a project declares replaces the implied one, and a deploy would delete that job.
    batches = list(project.warehouse.batches)
    if not batches:
        return {}
    notes.to_check.append(f"`{DEFAULT_WORKFLOW}` is now written out, with the batches it had")
    return {f"{DEFAULT_WORKFLOW}.yml": {"workflows": {DEFAULT_WORKFLOW: {"batches": batches}}}}
