"""`gen runs`: the run records, and what they add up to."""

from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated, Any

import typer

from generator.cli import options
from generator.cli.query import Engine
from generator.model.problems import Refusal

if TYPE_CHECKING:
    from generator.runtime.records import Record


def runs(
    load: Annotated[str | None, typer.Option("--load", metavar="LOAD", help="Only this load's attempts.")] = None,
    dt: Annotated[str | None, typer.Option("--dt", metavar="D", help="Only the attempts for this delivery.")] = None,
    failures: Annotated[bool, typer.Option("--failures", help="The stage at which each load fails most.")] = False,
    slowest: Annotated[bool, typer.Option("--slowest", help="The loads by median time.")] = False,
    warehouse: options.Warehouse = options.WAREHOUSE,
    engine: Engine = None,
    json: options.Json = False,
) -> None:
    """List the run records: one for each attempt of a load, oldest first."""
    from generator.local import rankings
    from generator.local.history import read_records
    from generator.local.rows import json_lines, text_table
    from generator.local.warehouse import Warehouse

    if failures and slowest:
        raise Refusal("give --failures or --slowest, not both")
    records = [
        record
        for record in read_records(Warehouse(warehouse), engine)
        if record.load.lower() == (load or record.load).lower() and (record.dt or "").startswith(dt or "")
    ]
    if failures or slowest:
        rows = rankings.failures(records) if failures else rankings.slowest(records)
    else:
        rows = [asdict(record) if json else _brief(record) for record in records]
    if json:
        print(json_lines(rows))
    elif rows:
        print(text_table([{name: _cell(value) for name, value in row.items()} for row in rows]))
    else:
        print(f"No {'such ' if records or load or dt else ''}run records in {warehouse}.")


def _brief(record: "Record") -> dict[str, Any]:
    return {
        "started (UTC)": record.started_at[:19].replace("T", " "),
        "run": record.row_audit_id,
        "dt": record.dt,
        "load": record.load,
        "status": record.status,
        "seconds": record.seconds,
        "stage": record.failed_stage,
        "error": record.error,
    }


def _cell(value: Any) -> Any:
    from decimal import Decimal

    if isinstance(value, float):
        return Decimal(f"{value:.2f}")
    return value.partition("\n")[0][:120] if isinstance(value, str) else "" if value is None else value
