"""`gen run`: builds the bundle and runs one of its jobs on this machine."""

import sys
from contextlib import nullcontext
from dataclasses import asdict
from typing import Annotated

import typer

from generator.cli import options
from generator.cli.query import Engine
from generator.model.problems import Refusal

Name = Annotated[str | None, typer.Argument(metavar="[NAME]", help="A workflow or batch. Default: the only workflow.")]
Parameters = Annotated[list[str] | None, typer.Option("--param", metavar="K=V", help="Set a job parameter.")]
AsTarget = Annotated[
    str | None, typer.Option("--as-target", metavar="NAME", help="Run locally with this target's job settings.")
]


def run(
    name: Name = None,
    dt: Annotated[str | None, typer.Option("--dt", metavar="D", help="The delivery. Default: now.")] = None,
    param: Parameters = None,
    only: Annotated[
        list[str] | None,
        typer.Option(
            "--only", metavar="LOAD", help="Run only this load. +LOAD adds its upstream, LOAD+ its downstream."
        ),
    ] = None,
    as_target: AsTarget = None,
    payloads: Annotated[bool, typer.Option("--payloads", help="Print what webhooks would have received.")] = False,
    engine: Engine = None,
    metadata: options.Metadata = options.METADATA,
    out: options.Out = options.OUT,
    warehouse: options.Warehouse = options.WAREHOUSE,
    json: options.Json = False,
) -> None:
    """Build the bundle, and run a workflow, a batch or chosen loads on the local warehouse."""
    from generator.cli.build import build_bundle
    from generator.local.engine import choose_engine
    from generator.local.flow import CANCELED
    from generator.local.jobs import loads_of
    from generator.local.progress import progress, summary
    from generator.local.rows import as_json
    from generator.local.runner import open_runner
    from generator.local.selection import choose_job, choose_loads
    from generator.local.warehouse import Warehouse

    parameters = parse_parameters(param or []) | ({} if dt is None else {"dt": dt})
    engine = choose_engine(engine)
    # A second run must not rebuild the notebooks under the first.
    with Warehouse(warehouse).locked() if warehouse.exists() else nullcontext():
        compilation = build_bundle(metadata, out)
    needs = {name: load.needs for name, load in compilation.warehouse.loads.items()}
    chosen = choose_loads(needs, only) if only else None
    stream = sys.stderr if json else sys.stdout
    with open_runner(compilation, out, warehouse, engine=engine, target=as_target) as runner:
        job = choose_job(runner.jobs, name, chosen)
        loads = [load for load in loads_of(job, runner.jobs) if chosen is None or load in chosen]
        if chosen is not None and not loads:
            raise Refusal(f"`{name or as_target or job}` holds none of the chosen loads")
        with progress(stream, len(loads)) as report:
            result = runner.run(job, parameters, only=None if chosen is None else loads, report=report)
    if payloads:
        for sent in result.notifications:
            print(as_json(sent.payload), file=stream)
    print(*summary(result, runner.engine.warehouse), sep="\n", file=stream)
    if json:
        details = {
            "loads": list(map(asdict, result.loads.values())),
            "notifications": list(map(asdict, result.notifications)),
        }
        print(as_json(asdict(result.note) | details))
    if not result.ok:
        raise typer.Exit(130 if result.note.status == CANCELED else 1)


def parse_parameters(pairs: list[str]) -> dict[str, str]:
    if malformed := [pair for pair in pairs if pair.find("=") < 1]:
        raise Refusal(f"--param takes NAME=VALUE, not `{malformed[0]}`")
    return {name.strip(): value for name, _, value in (pair.partition("=") for pair in pairs)}
