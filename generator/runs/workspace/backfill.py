"""A backfill in a workspace. Dates are submitted as earlier ones end, so that a scheduled run gets its turn."""

import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator

from generator.runs.backfill import BackfillStep, digest
from generator.runs.flow import ACTIVE, SUCCESS
from generator.runs.runs import JobRun
from generator.runs.workspace.deployment import DeployedTarget
from generator.runs.workspace.repair import repair_run
from generator.runs.workspace.runs import POLL_SECONDS, current, start


def run_backfill(
    deployment: DeployedTarget, job: str, steps: Iterable[BackfillStep], at_once: int, say: Callable[[str], None]
) -> Iterator[JobRun]:
    """Each run as it starts, and again as it ends. After a failure nothing more starts."""
    waiting, active = deque(steps), list[JobRun]()
    while waiting or active:
        while waiting and len(active) < at_once:
            run = _begin(deployment, job, waiting.popleft(), say)
            active.append(run)
            if run.state in ACTIVE:
                yield run
        time.sleep(POLL_SECONDS)
        polled = [current(deployment, run.run_id) for run in active]
        active = []
        for run in polled:
            if run.state in ACTIVE:
                active.append(run)
                continue
            if run.state != SUCCESS:
                waiting.clear()
            yield run


def _begin(deployment: DeployedTarget, job: str, step: BackfillStep, say: Callable[[str], None]) -> JobRun:
    if not step.earlier:
        # The token is the same on every machine, so two backfills of one date start one run.
        return start(deployment, job, step.parameters, digest(deployment.ids[job], step.parameters))
    run = current(deployment, step.earlier.run_id)
    if run.state in (*ACTIVE, SUCCESS):
        return run
    return repair_run(deployment, run.run_id, say)
