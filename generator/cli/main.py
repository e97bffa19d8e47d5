"""The `gen` command, and its one error boundary."""

import atexit
import gc
import sys
from importlib import import_module
from importlib.util import find_spec

import typer

from generator.model.problems import Refusal

app = typer.Typer(
    help="Compile warehouse metadata into a Databricks Asset Bundle, and run it.",
    no_args_is_help=True,
    pretty_exceptions_enable=False,
)
for name in [
    "init",
    "build",
    "validate",
    "plan",
    "why",
    "graph",
    "diff",
    "tune",
    "run",
    "backfill",
    "repair",
    "runs",
    "query",
    "schema",
]:
    if find_spec(f"generator.cli.{name}"):
        app.command(name)(getattr(import_module(f"generator.cli.{name}"), name))
if find_spec("generator.cli.imports"):
    app.add_typer(import_module("generator.cli.imports").app, name="import")


@app.callback()
def options() -> None:
    pass


def main(arguments: list[str] | None = None) -> None:
    try:
        app(arguments, prog_name="gen")
    except Refusal as refusal:
        print(refusal, file=sys.stderr)
        sys.exit(2)
    except OSError as error:
        print(f"{error.filename or 'gen'}: {error.strerror or error}", file=sys.stderr)
        sys.exit(2)


def command() -> None:
    """The process's entry point. Most of a build's objects live to its end, so looking for garbage seldom pays."""
    gc.set_threshold(200_000, 100, 100)
    atexit.register(gc.freeze)
    main()
