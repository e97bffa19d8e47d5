"""A trigger on a misspelt table would never fire."""

from generator.analyze.warehouse import Warehouse
from generator.diagnostics.codes import Code
from generator.diagnostics.report import Report
from generator.jobs.references import has_bundle_reference
from generator.loads.common.scope import NOT_OURS


def check_watched_tables(warehouse: Warehouse, report: Report) -> None:
    known = {str(table) for table in warehouse.writers}
    for target, variant in warehouse.metadata.variants.items():
        here = report.for_target(target)
        for name, workflow in variant.project.workflows.items():
            if not workflow.trigger or not workflow.trigger.table_update:
                continue
            for index, table in enumerate(workflow.trigger.table_update.tables):
                if table.count(".") != 1 or has_bundle_reference(table):  # It may well be another project's.
                    continue
                if table.lower() not in known and not warehouse.project.is_external(table.lower()):
                    place = here.place("workflows", name, "trigger", "table_update", "tables", index)
                    report.unknown(Code.UNKNOWN_TABLE, "table", table, known, place, NOT_OURS)
