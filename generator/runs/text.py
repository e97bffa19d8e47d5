"""Runs, in words for a terminal and as data for `--json`."""

from collections import Counter
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime
from typing import Any

from generator.runs.flow import ACTIVE, CANCELED, FAILED, NOT_RUN, QUEUED, RUNNING, SUCCESS, UPSTREAM_FAILED
from generator.runs.runs import JobRun, Node
from generator.runs.wording import clock, counted
from generator.runtime import parameters as names

_WORDS = {SUCCESS: "ok", UPSTREAM_FAILED: "blocked", NOT_RUN: "not run"}
_OUTCOMES = {SUCCESS: "succeeded", FAILED: "failed"}


def word(state: str) -> str:
    return _WORDS.get(state, state)


def utc(moment: float) -> str:
    return datetime.fromtimestamp(moment, UTC).strftime("%Y-%m-%d %H:%M:%S")


def title(run: JobRun) -> str:
    return f"{run.run_id} of {run.job} for {run.dt}"


def tally(loads: Iterable[Node]) -> str:
    counts = Counter(load.last.state for load in loads)
    return ", ".join(f"{count:,} {word(state)}" for state, count in counts.items()) or "no loads"


def outcome(run: JobRun) -> str:
    ending = _OUTCOMES.get(run.state) or f"{'is' if run.state in ACTIVE else 'was'} {run.state}"
    repairs = f" after {counted(run.repairs, 'repair')}" if run.repairs else ""
    return f"Run {title(run)} {ending}{repairs}: {clock(run.working)} working, {clock(run.elapsed)} elapsed"


def status_line(node: Node) -> str:
    last = node.last
    details = [
        clock(last.span.seconds) if last.span and last.state not in ACTIVE else "",
        f"at {last.stage}" if last.stage else "",
        f"attempt {tries}" if (tries := sum(bool(each.span) for each in node.attempts)) > 1 and last.span else "",
    ]
    return f"{word(last.state):<9}{node.name}  {', '.join(filter(None, details))}".rstrip()


def tree_lines(node: Node, margin: str = "") -> Iterator[str]:
    """A job's tasks, down to each load that failed or is under way. The other loads are counted."""
    for child in node.children or ():
        last, is_job = child.last, child.children is not None
        notable = last.state in (FAILED, CANCELED, RUNNING, QUEUED)
        if is_job or (notable and last.span) or last.state == FAILED:
            yield margin + status_line(child) + (f"  ({tally(child.loads())})" if is_job else "")
            # A sub-job's own message only matters when no load explains it: a timeout, a full queue.
            if notable and not any(other.last.state in (FAILED, RUNNING) for other in child.children or ()):
                yield from (
                    f"{margin}{'':<9}{line}" for line in [*(last.error or "").splitlines()[:5], last.url] if line
                )
        if notable or any(load.last.state == FAILED for load in child.loads()):
            yield from tree_lines(child, margin + "  ")


def run_lines(run: JobRun, tree: Node) -> Iterator[str]:
    yield from tree_lines(tree)
    if tree.last.error and not any(load.last.state == FAILED for load in tree.loads()):
        yield tree.last.error
    yield f"{outcome(run)}; {tally(tree.loads())}"
    if run.url:
        yield run.url


def run_row(run: JobRun) -> dict[str, Any]:
    return {
        "started (UTC)": utc(run.started),
        "run": run.run_id,
        "job": run.job,
        "dt": run.dt + " (backfill)" * _is_backfill(run),
        "status": run.state,
        "repairs": run.repairs,
        "working": clock(run.working),
        "elapsed": clock(run.elapsed),
    }


def run_data(run: JobRun, tree: Node | None = None) -> dict[str, Any]:
    return {
        "run_id": run.run_id,
        "job": run.job,
        "status": run.state,
        "dt": run.dt,
        "row_audit_id": run.row_audit_id,
        "is_backfill": _is_backfill(run),
        "started_at": datetime.fromtimestamp(run.started, UTC).isoformat(),
        "repairs": run.repairs,
        "working_seconds": round(run.working, 3),
        "elapsed_seconds": round(run.elapsed, 3),
        "url": run.url,
    } | ({"tasks": list(map(_node_data, tree.children or ()))} if tree else {})


def _node_data(node: Node) -> dict[str, Any]:
    if node.children is not None:
        tasks = list(map(_node_data, node.children))
        return {"job": node.name, "status": node.last.state, "url": node.last.url, "tasks": tasks}
    attempts = [
        {"status": each.state, "seconds": each.span and round(each.span.seconds, 3), "failed_stage": each.stage}
        | {"error": each.error, "url": each.url}
        for each in node.attempts
    ]
    return {"load": node.name, **attempts[-1], "earlier_attempts": attempts[:-1]}


def _is_backfill(run: JobRun) -> bool:
    return run.parameters.get(names.IS_BACKFILL, "").lower() == "true"
