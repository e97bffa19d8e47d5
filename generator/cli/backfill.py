"""`gen backfill`: one run for each past date."""

import sys
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from generator.cli import options, remote
from generator.cli.query import Engine
from generator.cli.run import AsTarget, Name, Parameters, build_for, parse_parameters
from generator.diagnostics.problems import Refusal

if TYPE_CHECKING:
    from generator.runs.backfill import Step
    from generator.runs.runs import JobRun

#: More runs than this in a workspace are confirmed first.
LARGE = 10


@dataclass(frozen=True)
class Request:
    name: str | None
    first: str
    last: str
    every: str | None
    parameters: Mapping[str, str]
    fresh: bool
    dry_run: bool
    json: bool

    @property
    def resume(self) -> str:
        return f"The same command{', without --fresh,' * self.fresh} resumes the backfill."


def backfill(
    first: Annotated[str, typer.Option("--from", metavar="D", help="The first delivery.")],
    last: Annotated[str, typer.Option("--to", metavar="D", help="The last delivery, included.")],
    name: Name = None,
    every: Annotated[
        Literal["hour", "day", "week", "month"] | None,
        typer.Option("--every", "--by", help="The step. Default: hour for an hourly workflow, else day."),
    ] = None,
    param: Parameters = None,
    fresh: Annotated[bool, typer.Option("--fresh", help="Run even the dates that a backfill has finished.")] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="List the runs, and start none.")] = False,
    target: remote.Target = None,
    profile: remote.Profile = None,
    deployed_by: remote.DeployedBy = None,
    parallel: Annotated[int, typer.Option("--parallel", metavar="N", min=1, help="Dates at once, in a workspace.")] = 1,
    yes: Annotated[bool, typer.Option("--yes", "-y", help=f"Start more than {LARGE} runs without asking.")] = False,
    as_target: AsTarget = None,
    engine: Engine = None,
    metadata: options.Metadata = options.METADATA,
    out: options.Out = options.OUT,
    warehouse: options.Warehouse = options.WAREHOUSE,
    json: options.Json = False,
) -> None:
    """Run a workflow or batch for each date, oldest first. It stops at a failure, and the same command resumes."""
    from generator.runs.backfill import FIXED
    from generator.runs.parameters import must_leave

    request = Request(name, first, last, every, parse_parameters(param or []), fresh, dry_run, json)
    must_leave(request.parameters, FIXED, "backfill")
    local_flags = {"--as-target": as_target, "--engine": engine}
    if place := remote.place(target, profile, deployed_by, metadata, local_flags, {"--parallel": parallel > 1}):
        _deployed(request, place, parallel, yes)
    else:
        _local(request, metadata, out, warehouse, engine, as_target)


def _local(request: Request, metadata: Path, out: Path, folder: Path, engine: str | None, target: str | None) -> None:
    from generator.bundle.resolve import resolve_jobs
    from generator.cli.build import compiled
    from generator.engines.folder import WarehouseFolder
    from generator.runs.flow import CANCELED
    from generator.runs.local.past_runs import ended_runs, job_run
    from generator.runs.local.progress import summary
    from generator.runs.local.repair import run_step
    from generator.runs.local.runner import open_runner
    from generator.runs.selection import choose_job, needs_of

    compilation = compiled(metadata) if request.dry_run else build_for(folder, metadata, out)
    jobs, warehouse = resolve_jobs(compilation.files, target), WarehouseFolder(folder)
    job, stream = choose_job(jobs, request.name), sys.stderr if request.json else sys.stdout
    steps = _plan(request, job, jobs[job], lambda: [run for run in ended_runs(warehouse) if run.job == job], 1)
    ran: dict[str, JobRun] = {}
    interrupted = False
    try:
        if left := [step for step in steps if not step.done and not request.dry_run]:
            with open_runner(compilation, out, folder, engine=engine, target=target) as runner:
                for count, step in enumerate(left, 1):
                    print(f"\n{step.dt} ({count} of {len(left)})", file=stream, flush=True)
                    result = run_step(runner, job, step, needs_of(compilation), stream)
                    print(*summary(result, warehouse), sep="\n", file=stream, flush=True)
                    ran[step.dt], interrupted = job_run(result.note), result.note.status == CANCELED
                    if not result.ok:
                        break
    except KeyboardInterrupt:
        interrupted = True
    _conclude(request, steps, ran, remote.INTERRUPTED if interrupted else 1)


def _deployed(request: Request, place: remote.Place, at_once: int, yes: bool) -> None:
    from generator.runs.flow import ACTIVE, SUCCESS
    from generator.runs.selection import choose_job
    from generator.runs.text import outcome, run_lines, title
    from generator.runs.workspace.backfill import run_backfill
    from generator.runs.workspace.past_runs import DeployedRuns
    from generator.runs.workspace.runs import history

    say = remote.teller(request.json)
    ran: dict[str, JobRun] = {}

    def advice() -> str:
        active = [f"Run {title(run)} goes on: {run.url} ." for run in ran.values() if run.state in ACTIVE]
        return " ".join([*active, "No further date will start.", request.resume])

    with place.opened() as deployment:
        job = choose_job(deployment.jobs, request.name)
        settings = deployment.settings(job)
        _check_room(job, settings, at_once)
        steps = _plan(request, job, settings, lambda: history(deployment, [job]), at_once)
        left = [step for step in steps if not step.done and not request.dry_run]
        if len(left) > LARGE and not yes:
            _confirm(f"{len(left):,} runs of {job} in {place.target}")
        with remote.leaving(deployment, advice):
            for run in run_backfill(deployment, job, left, at_once, say):
                ran[run.dt] = run
                if run.state in (*ACTIVE, SUCCESS):
                    say(outcome(run) if run.state == SUCCESS else f"Run {title(run)}: {run.url}")
                else:
                    say("\n".join(run_lines(*DeployedRuns(deployment, None).read(run.run_id))))
    _conclude(request, steps, ran, 1)


def _plan(
    request: Request, key: str, job: Mapping[str, Any], history: "Callable[[], list[JobRun]]", at_once: int
) -> "list[Step]":
    from generator.runs.backfill import plan_backfill, plan_summary
    from generator.runs.dates import deliveries
    from generator.runs.parameters import defaults, must_be_declared
    from generator.runtime.parameters import GRAIN

    must_be_declared(request.parameters, key, job)
    dates = deliveries(request.first, request.last, request.every, defaults(job).get(GRAIN, "day"))
    steps = plan_backfill(dates, request.parameters, past := history(), request.fresh)
    remote.teller(request.json)(plan_summary(key, steps, past, at_once))
    return steps


def _check_room(key: str, job: Mapping[str, Any], at_once: int) -> None:
    if at_once > (most := job.get("max_concurrent_runs", 1)):
        raise Refusal(f"`{key}` is deployed with `max_concurrent_runs: {most}`, so it cannot run {at_once} at once")
    if at_once > 1:
        risk = "write the same tables out of order, and can conflict; use it only where each date is independent"
        print(f"warning: dates that run side by side {risk}", file=sys.stderr)
    if at_once == most and not job.get("queue", {}).get("enabled"):
        print(f"warning: `{key}` has no queue, so a run that falls due meanwhile is skipped", file=sys.stderr)


def _confirm(runs: str) -> None:
    if not sys.stdin.isatty():
        raise Refusal(f"this would start {runs}; add --yes")
    if not typer.confirm(f"Start {runs}?", err=True):
        raise typer.Exit(1)


def _conclude(request: Request, steps: "Sequence[Step]", ran: "Mapping[str, JobRun]", failure: int) -> None:
    from generator.engines.rows import json_lines, text_table
    from generator.runs.flow import SUCCESS, WAITING

    rows = [
        {"dt": step.dt, "action": step.action, "status": run.state if run else WAITING, "run_id": run and run.run_id}
        for step in steps
        for run in [ran.get(step.dt, step.earlier)]
    ]
    if request.json:
        print(json_lines(rows))
    elif request.dry_run:
        print(text_table([{"dt": row["dt"], "action": row["action"], "run": row["run_id"] or ""} for row in rows]))
    left = [row["dt"] for row in rows if row["status"] != SUCCESS]
    if left and not request.dry_run:
        print(f"Stopped at {left[0]}, with {len(left):,} of {len(rows):,} to go. {request.resume}", file=sys.stderr)
        raise typer.Exit(failure)
    if ran:
        remote.teller(request.json)(f"The backfill from {steps[0].dt} to {steps[-1].dt} is finished.")
