"""`gen repair`: runs what a failed run has left undone."""

import sys
from typing import Annotated

import typer

from generator.cli import options, remote
from generator.cli.query import Engine
from generator.cli.run import Parameters, build_for, conclude, parse_parameters


def repair(
    run: Annotated[
        str | None,
        typer.Argument(metavar="[RUN]", help="A run, also of a sub-job, as id or link. Default: the latest failed."),
    ] = None,
    param: Parameters = None,
    rerun: Annotated[
        list[str] | None,
        typer.Option("--rerun", metavar="LOAD", help="Also this load, though it succeeded. LOAD+ adds its downstream."),
    ] = None,
    target: remote.Target = None,
    profile: remote.Profile = None,
    deployed_by: remote.DeployedBy = None,
    no_wait: remote.NoWait = False,
    engine: Engine = None,
    metadata: options.Metadata = options.METADATA,
    out: options.Out = options.OUT,
    warehouse: options.Warehouse = options.WAREHOUSE,
    json: options.Json = False,
) -> None:
    """Run the failed loads of a run, and what waited on them, with the same `dt` and `row_audit_id`."""
    from generator.runs.parameters import must_leave
    from generator.runs.repair import FIXED, latest_failed, overtaken

    changes, run_id = parse_parameters(param or []), None if run is None else remote.run_id(run)
    must_leave(changes, FIXED, "repair")
    if place := remote.place(target, profile, deployed_by, metadata, {"--engine": engine}, {"--no-wait": no_wait}):
        _repair_deployed(place, run_id, changes, rerun or [], not no_wait, json)
        return

    from generator.engines.folder import WarehouseFolder
    from generator.runs.local.past_runs import ended_runs, job_run, note_of
    from generator.runs.local.repair import repair_run
    from generator.runs.local.runner import open_runner
    from generator.runs.selection import needs_of
    from generator.runs.text import title

    store, stream = WarehouseFolder(warehouse), sys.stderr if json else sys.stdout
    store.must_exist()
    compilation, history = build_for(warehouse, metadata, out), ended_runs(store)
    note = note_of(store, latest_failed(history).run_id if run_id is None else run_id)
    _warn(overtaken(job_run(note), history))
    with open_runner(compilation, out, warehouse, engine=engine, target=note.target) as runner:
        print(f"Repairing run {title(job_run(note))}.", file=stream)
        result = repair_run(runner, note.run_id, needs_of(compilation), stream, changes, rerun or [])
    conclude(result, store, metadata, json)


def _repair_deployed(
    place: remote.Place, run_id: int | None, changes: dict[str, str], rerun: list[str], wait: bool, json: bool
) -> None:
    from generator.runs.repair import latest_failed, overtaken
    from generator.runs.workspace.repair import repair_run, run_to_repair
    from generator.runs.workspace.runs import RECENT, history

    with place.opened() as deployment:
        if run_id is None:
            run_id = latest_failed(history(deployment, deployment.outermost(), RECENT)).run_id
        run, later = run_to_repair(deployment, run_id)
        _warn(overtaken(run, later))
        say = remote.teller(json)
        remote.watch(place, deployment, lambda: repair_run(deployment, run.run_id, say, changes, rerun), wait, json)


def _warn(warning: str | None) -> None:
    if warning:
        print(warning, file=sys.stderr)
