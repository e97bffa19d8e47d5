"""A backfill in a workspace. Dates are submitted as earlier ones end, so that a scheduled run gets its turn."""

import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator

from generator.runs.backfill import Step, digest
from generator.runs.flow import ACTIVE, SUCCESS
from generator.runs.runs import JobRun
from generator.runs.workspace.deployment import Deployment
from generator.runs.workspace.repair import repair_run
from generator.runs.workspace.runs import POLL_SECONDS, get_run, start, summary


def run_backfill(
    deployment: Deployment, job: str, steps: Iterable[Step], at_once: int, say: Callable[[str], None]
) -> Iterator[JobRun]:
    """Each run as it starts, and again as it ends. After a failure nothing more starts."""
    waiting, active = deque(steps), list[JobRun]()
    while waiting or active:
        while waiting and len(active) < at_once:
            active.append(_begin(deployment, job, waiting.popleft(), say))
            if active[-1].state in ACTIVE:
                yield active[-1]
        time.sleep(POLL_SECONDS)
        runs = [summary(deployment, get_run(deployment, run.run_id)) for run in active]
        active = [run for run in runs if run.state in ACTIVE]
        for run in (run for run in runs if run.state not in ACTIVE):
            if run.state != SUCCESS:
                waiting.clear()
            yield run


def _begin(deployment: Deployment, job: str, step: Step, say: Callable[[str], None]) -> JobRun:
    if not step.earlier:
        return start(deployment, job, step.parameters, digest(deployment.ids[job], step.parameters))
    run = summary(deployment, get_run(deployment, step.earlier.run_id))
    return run if run.state in (*ACTIVE, SUCCESS) else repair_run(deployment, run.run_id, say)
