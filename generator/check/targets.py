"""Targets: one is the default, and the names in and of them exist."""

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
        for variable in settings.variables.keys() - variables:
            place = report.place("targets", name, "variables", variable)
            report.unknown(Code.UNKNOWN_REFERENCE, "variable", variable, variables, place)


def _check_names(project: Project, report: Report) -> None:
    for section, entries in (("batches", project.batches), ("workflows", project.workflows)):
        for name, entry in entries.items():
            for index, target in enumerate(entry.targets or ()):
                if target not in project.targets:
                    place = report.place(section, name, "targets", index)
                    report.unknown(Code.UNKNOWN_TARGET, "target", target, project.targets, place)
