"""Settings of a load that are valid alone, and that its neighbours or its batch defeat."""

from generator.analyze.edges import direct_needs
from generator.analyze.warehouse import Warehouse
from generator.diagnostics.codes import Code
from generator.diagnostics.report import Report
from generator.jobs.references import has_bundle_reference
from generator.loads.common.kind import NotebookKind


def check_loads(warehouse: Warehouse, report: Report) -> None:
    for name, load in warehouse.metadata.loads.items():
        if isinstance(load, NotebookKind):
            _check_requirements(load, warehouse, report)
            _check_constants(load, warehouse, report)
        elif warehouse.project.of_batch(load.batch, "backfill") is False:
            message = "a `task` load cannot sit out backfills with its batch; have it read the parameter `is_backfill`"
            report.warn(Code.BACKFILL_NOT_SKIPPED, message, "loads", name)
    if len(warehouse.loads) < len(warehouse.metadata.loads):
        _check_disabled_needs(warehouse, report)


def _check_requirements(load: NotebookKind, warehouse: Warehouse, report: Report) -> None:
    for index, required in enumerate(load.requires):
        other = warehouse.metadata.loads.get(required.load)
        if other and not (other.enabled and isinstance(other, NotebookKind)):
            reason = "it is a `task` load" if other.enabled else "it is disabled"
            message = f"`{other.name}` never leaves a run record: {reason}"
            report.error(Code.INVALID_REQUIREMENT, message, "loads", load.name, "requires", index)


def _check_constants(load: NotebookKind, warehouse: Warehouse, report: Report) -> None:
    for name, value in load.constants.items():
        if name in warehouse.parameters:
            message = f"`{name}` is also a job parameter, which has one value in a run; rename the constant"
            report.error(Code.PARAMETER_CLASH, message, "loads", load.name, "constants", name)
        if has_bundle_reference(value):
            message = "a constant is compiled into the notebook, where `${...}` is not resolved; use a parameter"
            report.error(Code.UNKNOWN_REFERENCE, message, "loads", load.name, "constants", name)


def _check_disabled_needs(warehouse: Warehouse, report: Report) -> None:
    for name, load in warehouse.loads.items():
        for other, place in direct_needs(name, load.program, warehouse.owners).items():
            if other not in warehouse.loads:
                message = f"`{other}` is disabled, so its table is not refreshed"
                report.at(place, Code.DISABLED_DEPENDENCY, message, warning=True)
