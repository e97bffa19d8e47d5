"""`gen runs`: past runs, their records, and what those add up to."""

import sys
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from generator.cli import options, remote
from generator.cli.query import Engine
from generator.diagnostics.problems import Refusal

if TYPE_CHECKING:
    from generator.runs.runs import JobRun, Node
    from generator.runtime.records import Record

LATEST = "latest"


def runs(
    run: Annotated[
        str | None, typer.Argument(metavar="[RUN]", help="Show this run as a tree: an id, a link or `latest`.")
    ] = None,
    load: Annotated[str | None, typer.Option("--load", metavar="LOAD", help="Only this load's attempts.")] = None,
    dt: Annotated[str | None, typer.Option("--dt", metavar="D", help="Only this delivery.")] = None,
    failures: Annotated[bool, typer.Option("--failures", help="The stage at which each load fails most.")] = False,
    slowest: Annotated[bool, typer.Option("--slowest", help="The loads by median time.")] = False,
    last: Annotated[
        int | None, typer.Option("--last", metavar="N", min=1, help="List the last N runs, in place of records.")
    ] = None,
    html: Annotated[
        Path | None, typer.Option("--html", metavar="FILE", help="Write a report of RUN, or of the latest run.")
    ] = None,
    target: remote.Target = None,
    profile: remote.Profile = None,
    deployed_by: remote.DeployedBy = None,
    sql_warehouse: Annotated[
        str | None, typer.Option("--sql-warehouse", metavar="ID", help="Read the target's run records through it.")
    ] = None,
    follow: Annotated[bool, typer.Option("--follow", help="Follow a target's RUN until it ends.")] = False,
    metadata: options.Metadata = options.METADATA,
    warehouse: options.Warehouse = options.WAREHOUSE,
    engine: Engine = None,
    json: options.Json = False,
) -> None:
    """List the run records, one for each attempt of a load, oldest first; or list runs, or show one."""
    from generator.engines.folder import WarehouseFolder
    from generator.engines.rows import json_lines
    from generator.runs.local.past_runs import LocalRuns
    from generator.runs.runs import Runs
    from generator.runs.text import run_data, run_row

    run = run or (LATEST if html or follow else None)
    views = {"RUN": run, "--last": last, "--failures": failures, "--slowest": slowest}
    if len(asked := [flag for flag in views if views[flag]]) > 1:
        raise Refusal(f"give {asked[0]} or {asked[1]}, not both")
    if html and follow:
        raise Refusal("give --html or --follow, not both")
    if (run and dt) or (load and (run or last)):
        raise Refusal(f"give {asked[0]} or {'--load' if load else '--dt'}, not both")
    remote_flags = {"--sql-warehouse": sql_warehouse, "--follow": follow}
    place = remote.place(target, profile, deployed_by, metadata, {"--engine": engine}, remote_flags)
    if place and not sql_warehouse and (load or failures or slowest):
        raise Refusal("this needs the target's run records; add --sql-warehouse ID")
    run_id = None if run in (None, LATEST) else remote.run_id(run or "")

    with ExitStack() as stack:
        source: Runs = LocalRuns(WarehouseFolder(warehouse), engine, metadata)
        if place:
            from generator.runs.workspace.past_runs import DeployedRuns

            source = DeployedRuns(deployment := stack.enter_context(place.opened()), sql_warehouse)
        where = target or str(warehouse)
        if run:
            if run_id is None and not (newest := source.latest(1, "")):
                raise Refusal(f"{where} has no runs yet")
            shown, tree = source.read(newest[0].run_id if run_id is None else run_id)
            if place and follow:
                remote.watch(place, deployment, lambda: shown, True, json)
            else:
                _show(shown, tree, source.records() if html else None, html, json)
        elif last or (place and not sql_warehouse):
            listed = source.latest(last or 20, dt or "")
            rows = list(map(run_data if json else run_row, listed))
            print(json_lines(rows) if json else _table(rows) or f"No {'such ' * bool(dt)}runs in {where}.")
        else:
            records = source.records(load, dt) or []
            rows = _record_rows(records, failures, slowest, json)
            nothing = f"No {'such ' if records or load or dt else ''}run records in {where}."
            print(json_lines(rows) if json else _table(rows) or nothing)


def _show(run: "JobRun", tree: "Node", records: "Sequence[Record] | None", html: Path | None, json: bool) -> None:
    from generator.engines.rows import as_json
    from generator.runs.report import run_page
    from generator.runs.text import run_data, run_lines

    if html:
        html.write_text(run_page(run, tree, records), encoding="utf-8", errors="replace", newline="\n")
        print(f"Wrote {html}.", file=sys.stderr)
    print(as_json(run_data(run, tree)) if json else "\n".join(run_lines(run, tree)))


def _record_rows(records: "Sequence[Record]", failures: bool, slowest: bool, json: bool) -> list[dict[str, Any]]:
    from generator.runs import rankings

    if failures or slowest:
        return rankings.failures(records) if failures else rankings.slowest(records)
    return [asdict(record) if json else _brief(record) for record in records]


def _table(rows: list[dict[str, Any]]) -> str:
    from generator.engines.rows import text_table

    return text_table([{name: _cell(value) for name, value in row.items()} for row in rows]) if rows else ""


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
