"""What a backfill has left to do. Its runs carry a label, so their history is all the state there is."""

import hashlib
import json
import math
import re
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from statistics import median
from typing import NamedTuple

from generator.runs.flow import ACTIVE, SUCCESS
from generator.runs.runs import JobRun
from generator.runs.wording import clock, counted
from generator.runtime import parameters as names

#: A backfill sets these itself.
FIXED = (names.DT, names.ROW_AUDIT_ID, names.IS_BACKFILL, names.BACKFILL, names.REPAIR, names.RERUN)


@dataclass(frozen=True)
class Step:
    """One date, and the last run that this backfill has made for it."""

    dt: str
    parameters: Mapping[str, str]
    earlier: JobRun | None

    @property
    def done(self) -> bool:
        return self.earlier is not None and self.earlier.state == SUCCESS

    @property
    def action(self) -> str:
        if not self.earlier:
            return "run"
        return "skip" if self.done else "follow" if self.earlier.state in ACTIVE else "repair"


class _FreshPass(NamedTuple):
    """For the dates that it spans, it voids all that was run before."""

    number: int
    first: str
    last: str


def plan_backfill(
    dates: Sequence[str], parameters: Mapping[str, str], history: Sequence[JobRun], fresh: bool = False
) -> list[Step]:
    """`history` is the job's runs, oldest first. Other parameters make another backfill."""
    key = digest(parameters)[:12]
    runs = {(run.parameters.get(names.BACKFILL, ""), run.dt): run for run in history}
    passes = {
        _FreshPass(int(match[1]), match[2], match[3])
        for label, _ in runs
        if (match := re.fullmatch(rf"{key}/(\d+)/(.+)/(.+)", label))
    }
    if fresh:
        # Numbered by the clock, since a workspace forgets old runs but not necessarily their tokens.
        passes.add(_FreshPass(max([int(time.time()), *(each.number + 1 for each in passes)]), dates[0], dates[-1]))

    def step(dt: str) -> Step:
        newest = max((each for each in passes if each.first <= dt <= each.last), default=())
        label = "/".join(map(str, (key, *newest)))
        ours = {names.DT: dt, names.IS_BACKFILL: "true", names.BACKFILL: label}
        return Step(dt, {**parameters, **ours}, runs.get((label, dt)))

    return list(map(step, dates))


def plan_summary(job: str, steps: Sequence[Step], history: Sequence[JobRun], at_once: int) -> str:
    """Its estimate is from the median of the last ten runs that succeeded without a repair."""
    done = sum(step.done for step in steps)
    seconds = [run.working for run in history if run.state == SUCCESS and not run.repairs][-10:]
    rounds = math.ceil((len(steps) - done) / at_once)
    estimate = f", about {clock(rounds * median(seconds))}" if seconds and rounds else ""
    finished = f"; {done:,} finished before (--fresh repeats them)" if done else ""
    return (
        f"Backfill of {job}, {steps[0].dt} to {steps[-1].dt}: {counted(len(steps) - done, 'run')}{estimate}{finished}."
    )


def digest(*values: object) -> str:
    """64 characters, which is also the most that an idempotency token may have."""
    return hashlib.sha256(json.dumps(values, sort_keys=True).encode()).hexdigest()
