"""Targets: their names, the rules of their modes, and the tables that they resolve to."""

from itertools import combinations

from generator.analyze.warehouse import Warehouse
from generator.diagnostics.codes import Code
from generator.diagnostics.problems import listed
from generator.diagnostics.report import Report
from generator.model.project import Project


def check_targets(warehouse: Warehouse, report: Report) -> None:
    project = warehouse.project
    _check_names(project, report)
    defaults = sorted(name for name, target in project.targets.items() if target.default)
    if len(defaults) > 1:
        message = f"only one target can be the default, not {listed(defaults)}"
        report.error(Code.INVALID_TARGET, message, "targets", defaults[1], "default")

    variables = [*project.variables, *warehouse.extras.variables]
    for name, settings in project.targets.items():
        _check_paths(name, project, report.for_target(name))
        for variable in settings.variables.keys() - variables:
            place = report.place("targets", name, "variables", variable)
            report.unknown(Code.UNKNOWN_REFERENCE, "variable", variable, variables, place)
    _check_overlaps(warehouse, report)


def _check_names(project: Project, report: Report) -> None:
    for section, entries in (("batches", project.batches), ("workflows", project.workflows)):
        for name, entry in entries.items():
            for index, target in enumerate(entry.targets or ()):
                if target not in project.targets:
                    place = report.place(section, name, "targets", index)
                    report.unknown(Code.UNKNOWN_TARGET, "target", target, project.targets, place)


def _check_overlaps(warehouse: Warehouse, report: Report) -> None:
    """A run in one target must never overwrite the tables of another."""
    project = warehouse.project
    schemas = {load.table.schema for load in warehouse.loads.values()}
    for first, second in combinations(sorted(project.targets), 2):
        shared = _homes(first, project, schemas) & _homes(second, project, schemas)
        if not shared:
            continue
        _, schema = min(shared)
        blamed = second if project.targets[second].catalog else first
        message = (
            f"the targets `{first}` and `{second}` would both write to `{schema}` on one host; "
            "give one its own `catalog`, `schema_prefix` or `host`"
        )
        report.error(Code.TARGETS_OVERLAP, message, "targets", blamed, "catalog")


def _homes(name: str, project: Project, schemas: set[str]) -> set[tuple[str, str]]:
    """The host and the `catalog.schema` of each schema in this target."""
    target = project.targets[name]
    host = (target.host or "").lower().rstrip("/")
    start = project.resolved(f"{project.catalog(name)}.{target.schema_prefix}", name)
    # A variable that only the deploy gives may well differ by target, so it is made to.
    start = start.replace("${var.", f"${{{name}.")
    return {(host, f"{start}{schema}".lower()) for schema in schemas}


def _check_paths(name: str, project: Project, report: Report) -> None:
    target = project.targets[name]
    paths = {"root_path": target.root_path, "artifact_path": target.artifact_path or project.artifact_path}
    for key, path in paths.items():
        if path and project.mode(name) == "development" and not _is_personal(path):
            message = (
                f"in development mode the CLI wants each developer's own `{key}` for `{name}`; "
                "put `${workspace.current_user.short_name}` in it"
            )
            report.error(Code.INVALID_TARGET, message, key)
    if (target.root_path or "").startswith(("/Workspace/Shared", "/Shared")):
        message = "every user can change files under /Workspace/Shared, and the CLI warns of it"
        report.warn(Code.INVALID_TARGET, message, "root_path")


def _is_personal(path: str) -> bool:
    return path.startswith("~") or "${workspace." in path or "@" in path
