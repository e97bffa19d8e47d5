"""Runs, in words for a terminal."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from datetime import UTC, datetime
from typing import TYPE_CHECKING

from generator.runs.backfill import BackfillStep, estimated_seconds
from generator.runs.flow import ACTIVE, BROKEN_OFF, FAILED, KILLED, NOT_RUN, QUEUED, RUNNING, SUCCESS, UPSTREAM_FAILED
from generator.runs.runs import JobRun, Node
from generator.runs.wording import clock, counted

if TYPE_CHECKING:  # It imports the SDK, which takes a second.
    from generator.runs.workspace.tree import RunEvent

_WORDS = {SUCCESS: "ok", UPSTREAM_FAILED: "blocked", NOT_RUN: "not run"}
_NOTABLE = (*BROKEN_OFF, RUNNING, QUEUED)
#: Of the column that a line's state stands in.
STATE_WIDTH = 9


def word(state: str) -> str:
    return _WORDS.get(state, state)


def utc(moment: float) -> str:
    return datetime.fromtimestamp(moment, UTC).strftime("%Y-%m-%d %H:%M:%S")


def title(run: JobRun) -> str:
    return f"{run.run_id} of {run.job} for {run.dt}"


def tally(loads: Iterable[Node]) -> str:
    counts = Counter(load.last.state for load in loads)
    return ", ".join(f"{count:,} {word(state)}" for state, count in counts.items()) or "no loads"


def ending(state: str) -> str:
    """
    >>> [ending(state) for state in ("success", "failed", "queued", "killed")]
    ['succeeded', 'failed', 'is queued', 'was killed']
    """
    if state == SUCCESS:
        return "succeeded"
    if state == FAILED:
        return "failed"
    return f"is {state}" if state in ACTIVE else f"was {state}"


def outcome(run: JobRun) -> str:
    repairs = f" after {counted(run.repairs, 'repair')}" if run.repairs else ""
    return f"Run {title(run)} {ending(run.state)}{repairs}: {clock(run.working)} working, {clock(run.elapsed)} elapsed"


def status_line(node: Node) -> str:
    last, details = node.last, []
    # Only an attempt that ended by itself has a known length.
    if last.span and last.state not in (*ACTIVE, KILLED):
        details.append(clock(last.span.seconds))
    if last.stage:
        details.append(f"at {last.stage}")
    tries = sum(attempt.span is not None for attempt in node.attempts)
    if last.span and tries > 1:
        details.append(f"attempt {tries}")
    return f"{word(last.state):<{STATE_WIDTH}}{node.name}  {', '.join(details)}".rstrip()


def event_line(event: "RunEvent") -> str:
    node = event.node
    if node.is_job:
        return f"{status_line(node)}  {node.last.error or node.last.url}"
    return f"{status_line(node)}  [{event.loads_ended}/{event.loads}]"


def tree_lines(node: Node, margin: str = "") -> Iterator[str]:
    """A job's tasks, down to each load that failed or is under way. The other loads are counted."""
    for child in node.children or ():
        last = child.last
        is_notable = last.state in _NOTABLE
        if child.is_job:
            yield f"{margin}{status_line(child)}  ({tally(child.loads())})"
        elif (is_notable and last.span) or last.state == FAILED:
            yield margin + status_line(child)
        else:
            continue
        # A sub-job's own message only matters when no load explains it: a timeout, a full queue.
        is_explained = any(below.last.state in (FAILED, RUNNING) for below in child.children or ())
        if is_notable and not is_explained:
            for line in filter(None, [*(last.error or "").splitlines()[:5], last.url]):
                yield margin + " " * STATE_WIDTH + line
        if is_notable or _has_a_failure(child):
            yield from tree_lines(child, margin + "  ")


def run_lines(run: JobRun, tree: Node) -> Iterator[str]:
    yield from tree_lines(tree)
    if tree.last.error and not _has_a_failure(tree):
        yield tree.last.error
    yield f"{outcome(run)}; {tally(tree.loads())}"
    if run.url:
        yield run.url


def overtaken_warning(run: JobRun, later: JobRun) -> str:
    return (
        f"warning: {run.job} has since run for {later.dt}. A table that each run replaces no longer holds "
        f"{run.dt}; if the repaired loads read one, add --rerun for its load"
    )


def backfill_summary(job: str, steps: Sequence[BackfillStep], history: Sequence[JobRun], at_once: int) -> str:
    done = sum(step.done for step in steps)
    line = f"Backfill of {job}, {steps[0].dt} to {steps[-1].dt}: {counted(len(steps) - done, 'run')}"
    seconds = estimated_seconds(len(steps) - done, at_once, history)
    if seconds is not None:
        line += f", about {clock(seconds)}"
    if done:
        line += f"; {done:,} finished before (--fresh repeats them)"
    return f"{line}."


def _has_a_failure(node: Node) -> bool:
    return any(load.last.state == FAILED for load in node.loads())
