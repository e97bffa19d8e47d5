"""It is genrun that lets a load sit out a backfill, and a `task` load runs without genrun."""

from generator.analyze.warehouse import Warehouse
from generator.diagnostics.codes import Code
from generator.diagnostics.report import Report
from generator.loads.common.kind import NotebookKind


def check_backfills(warehouse: Warehouse, report: Report) -> None:
    for name, load in warehouse.metadata.loads.items():
        if not isinstance(load, NotebookKind) and warehouse.project.of_batch(load.batch, "backfill") is False:
            message = "a `task` load cannot sit out backfills with its batch; have it read the parameter `is_backfill`"
            report.warn(Code.BACKFILL_NOT_SKIPPED, message, "loads", name)
