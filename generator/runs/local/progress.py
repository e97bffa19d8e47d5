"""What a local run shows: a line as each load ends, a live bar on a terminal, and a summary."""

from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TextIO

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, SpinnerColumn, TextColumn, TimeElapsedColumn
from rich.text import Text

from generator.engines.folder import WarehouseFolder
from generator.runs.flow import CANCELED, EXCLUDED, FAILED, NOT_RUN, RUNNING, SKIPPED, SUCCESS, UPSTREAM_FAILED
from generator.runs.local.jobs import RETRYING, LoadResult
from generator.runs.local.notes import RunNotes
from generator.runs.local.past_runs import job_run
from generator.runs.local.runner import Result
from generator.runs.text import outcome, word

_STYLES = {
    SUCCESS: "green",
    FAILED: "bold red",
    **dict.fromkeys((RETRYING, UPSTREAM_FAILED, CANCELED), "yellow"),
    **dict.fromkeys((SKIPPED, EXCLUDED, NOT_RUN), "dim"),
}


@contextmanager
def progress(stream: TextIO, total: int) -> Iterator[Callable[[LoadResult], None]]:
    """Yields the `report` for a run of so many loads."""
    console = Console(file=stream, soft_wrap=True, highlight=False)
    columns = SpinnerColumn(), BarColumn(20), MofNCompleteColumn(), TimeElapsedColumn()
    names = TextColumn("{task.description}", markup=False)
    bar = Progress(*columns, names, console=console, transient=True, redirect_stdout=False, redirect_stderr=False)
    task, running = bar.add_task("", total=total), set()

    def report(result: LoadResult) -> None:
        if result.state == RUNNING:
            running.add(result.load)
        else:
            running.discard(result.load)
            console.print(_line(result))
        bar.update(task, advance=result.state not in (RUNNING, RETRYING), description=", ".join(sorted(running)))

    if console.is_terminal:
        with bar:
            yield report
    else:
        yield report


def summary(result: Result, warehouse: WarehouseFolder) -> Iterator[str]:
    note = result.note
    for load in result.loads.values():
        if load.state == FAILED:
            tries = f" after {load.attempts} attempts" if load.attempts > 1 else ""
            yield f"{load.load} failed{f' at {load.stage}' if load.stage else ''}{tries}: {load.error}"
            if (log := RunNotes(warehouse).log_file(note.run_id, load.load)).exists():
                yield f"  log: {log}"
    if blocked := next((load.load for load in result.loads.values() if load.state == UPSTREAM_FAILED), None):
        yield f"A failure blocks what follows it in the data, its lane or a later layer; see `gen why {blocked}`."
    for sent in result.notifications:
        yield f"would notify {sent}"
    counts = Counter(load.state for load in result.loads.values())
    tally = ", ".join(f"{counts[state]} {word(state)}" for state in _STYLES if counts[state]) or "no loads"
    if note.repair_count:
        yield f"{outcome(job_run(note))}; in this repair, {tally}"
        return
    ending = {SUCCESS: "succeeded", FAILED: "failed", CANCELED: "was canceled"}[note.status]
    yield f"Run {note.run_id} of {note.job} for {note.parameters['dt']} {ending} in {note.seconds:.1f} s: {tally}"


def _line(result: LoadResult) -> Text:
    line = Text.assemble((f"{word(result.state):<9}", _STYLES[result.state]), result.load)
    if result.state == NOT_RUN:
        line.append("  only Databricks can run this task", "dim")
    elif result.attempts:
        line.append(f"  {result.seconds:.1f} s{f', at {result.stage}' if result.stage else ''}", "dim")
    if result.state == RETRYING and result.error:
        line.append(f": {result.error.splitlines()[0]}")
    for warning in result.warnings:
        line.append(f"\n{'':<9}warning: {warning}", "yellow")
    return line
