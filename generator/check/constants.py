"""A constant is written into its load's notebook, where neither a job nor a deploy can change it."""

from generator.analyze.warehouse import Warehouse
from generator.diagnostics.codes import Code
from generator.diagnostics.report import Report
from generator.jobs.references import has_bundle_reference
from generator.loads.common.kind import NotebookKind


def check_constants(warehouse: Warehouse, report: Report) -> None:
    for load in warehouse.metadata.loads.values():
        if isinstance(load, NotebookKind):
            _check_load(load, warehouse, report)


def _check_load(load: NotebookKind, warehouse: Warehouse, report: Report) -> None:
    for name, value in load.constants.items():
        if name in warehouse.parameters:
            message = f"`{name}` is also a job parameter, which has one value in a run; rename the constant"
            report.error(Code.PARAMETER_CLASH, message, "loads", load.name, "constants", name)
        if has_bundle_reference(value):
            message = "a constant is compiled into the notebook, where `${...}` is not resolved; use a parameter"
            report.error(Code.UNKNOWN_REFERENCE, message, "loads", load.name, "constants", name)
