"""Targets: their names, the rules of their modes, and the tables that they resolve to."""

from itertools import combinations

from generator.analyze.warehouse import Warehouse
from generator.diagnostics.codes import Code
from generator.diagnostics.problems import listed
from generator.diagnostics.report import Report
from generator.model.project import Project


def check_targets(warehouse: Warehouse, report: Report) -> None:
    project = warehouse.project
    for section, entries in (("batches", project.batches), ("workflows", project.workflows)):
        for name, entry in entries.items():
            for index, target in enumerate(entry.targets or ()):
                if target not in project.targets:
                    report.unknown(
                        Code.UNKNOWN_TARGET,
                        "target",
                        target,
                        project.targets,
                        report.place(section, name, "targets", index),
                    )
    defaults = sorted(name for name, target in project.targets.items() if target.default)
    if len(defaults) > 1:
        report.error(
            Code.INVALID_TARGET,
            f"only one target can be the default, not {listed(defaults)}",
            "targets",
            defaults[1],
            "default",
        )
    variables = [*project.variables, *warehouse.extras.variables]
    for name, settings in project.targets.items():
        _check_paths(name, project, report.for_target(name))
        for variable in settings.variables.keys() - variables:
            report.unknown(
                Code.UNKNOWN_REFERENCE,
                "variable",
                variable,
                variables,
                report.place("targets", name, "variables", variable),
            )
    schemas = {load.table.schema for load in warehouse.loads.values()}
    for first, second in combinations(sorted(project.targets), 2):
        if shared := _homes(first, project, schemas) & _homes(second, project, schemas):
            blamed = second if project.targets[second].catalog else first
            message = f"the targets `{first}` and `{second}` would both write to `{min(shared)[1]}` on one host"
            report.error(
                Code.TARGETS_OVERLAP,
                f"{message}; give one its own `catalog`, `schema_prefix` or `host`",
                "targets",
                blamed,
                "catalog",
            )


def _homes(name: str, project: Project, schemas: set[str]) -> set[tuple[str, str]]:
    target = project.targets[name]
    # A variable that only the deploy gives may well differ by target.
    start = project.resolved(f"{project.catalog(name)}.{target.schema_prefix}", name).replace("${var.", f"${{{name}.")
    return {((target.host or "").lower().rstrip("/"), f"{start}{schema}".lower()) for schema in schemas}


def _check_paths(name: str, project: Project, report: Report) -> None:
    target = project.targets[name]
    for key, path in (
        ("root_path", target.root_path),
        ("artifact_path", target.artifact_path or project.artifact_path),
    ):
        personal = not path or path.startswith("~") or "${workspace." in path or "@" in path
        if project.mode(name) == "development" and not personal:
            advice = "put `${workspace.current_user.short_name}` in it"
            report.error(
                Code.INVALID_TARGET,
                f"in development mode the CLI wants each developer's own `{key}` for `{name}`; {advice}",
                key,
            )
    if (target.root_path or "").startswith(("/Workspace/Shared", "/Shared")):
        report.warn(
            Code.INVALID_TARGET,
            "every user can change files under /Workspace/Shared, and the CLI warns of it",
            "root_path",
        )
