"""A load that needs a disabled one still runs, on a table that goes stale."""

from generator.analyze.edges import direct_needs
from generator.analyze.warehouse import Warehouse
from generator.diagnostics.codes import Code
from generator.diagnostics.report import Report


def check_disabled_needs(warehouse: Warehouse, report: Report) -> None:
    if len(warehouse.loads) == len(warehouse.metadata.loads):
        return
    for name, load in warehouse.loads.items():
        for other, place in direct_needs(name, load.program, warehouse.owners).items():
            if other not in warehouse.loads:
                message = f"`{other}` is disabled, so its table is not refreshed"
                report.at(place, Code.DISABLED_DEPENDENCY, message, warning=True)
