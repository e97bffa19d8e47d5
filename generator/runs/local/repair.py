"""Repairing a local run, and the dates of a local backfill."""

from collections.abc import Collection, Mapping
from typing import TextIO

from generator.runs.backfill import Step
from generator.runs.flow import WAITING, loads_of
from generator.runs.local.past_runs import job_run, loads_in, note_of
from generator.runs.local.progress import progress
from generator.runs.local.runner import Result, Runner
from generator.runs.repair import DONE, loads_to_rerun
from generator.runs.selection import Needs
from generator.runtime.parameters import RERUN


def repair_run(
    runner: Runner,
    run_id: int,
    needs: Needs,
    stream: TextIO,
    changes: Mapping[str, str] | None = None,
    rerun: Collection[str] = (),
) -> Result:
    """Loads that the run's note shows as done are left alone. After a kill it shows none, and their records decide."""
    note = note_of(runner.engine.warehouse, run_id)
    states = {load: note.loads.get(load, WAITING) for load in loads_in(note, runner.jobs)}
    again = loads_to_rerun(job_run(note), states, rerun, needs, runner.jobs)
    settled = {load: state for load, state in states.items() if state in DONE and load not in again}
    parameters = {**(changes or {}), RERUN: ",".join(sorted(again))}
    with progress(stream, len(states) - len(settled)) as report:
        return runner.run(note.job, parameters, only=note.only, repair=note, settled=settled, report=report)


def run_step(runner: Runner, job: str, step: Step, needs: Needs, stream: TextIO) -> Result:
    if step.earlier:
        return repair_run(runner, step.earlier.run_id, needs, stream)
    with progress(stream, len(loads_of(job, runner.jobs))) as report:
        return runner.run(job, step.parameters, report=report)
