"""A table has one load: two would race, and a reader could wait for only one of them."""

from generator.analyze.warehouse import Warehouse
from generator.diagnostics.codes import Code
from generator.diagnostics.report import Report


def check_writers(warehouse: Warehouse, report: Report) -> None:
    namesakes = _check_names(warehouse, report)
    for table, name in warehouse.owners.rivals:
        if name not in namesakes:
            first = warehouse.writers[table]
            message = f"`{name}` and `{first}` at {report.place('loads', first, 'table')} both write `{table}`"
            report.error(Code.TWO_WRITERS, f"{message}; a table has one load", "loads", name, "table")
    for table, name in warehouse.writers.items():
        if str(table) in (warehouse.project.run_records, warehouse.project.run_records_fallback):
            message = f"`{table}` holds the run records; give this load another table"
            report.error(Code.TWO_WRITERS, message, "loads", name, "table")


def _check_names(warehouse: Warehouse, report: Report) -> set[str]:
    """Tables and, on some systems, files know no case. Gives the loads that it has refused."""
    first_spellings: dict[str, str] = {}
    refused = set()
    for load in sorted(warehouse.metadata.loads.values(), key=lambda load: not load.enabled):
        first = first_spellings.setdefault(load.name.lower(), load.name)
        if first != load.name:
            message = f"`{load.name}` differs only in case from `{first}` at {report.place('loads', first)}"
            report.error(Code.DEFINED_TWICE, message, "loads", load.name)
            refused.add(load.name)
    return refused
