"""Runs and their records, as the rows of a table and as data for `--json`."""

from datetime import UTC, datetime
from typing import Any

from generator.explain.run_text import utc
from generator.runs.runs import Attempt, JobRun, Node
from generator.runs.wording import clock
from generator.runtime.records import Record


def run_row(run: JobRun) -> dict[str, Any]:
    return {
        "started (UTC)": utc(run.started),
        "run": run.run_id,
        "job": run.job,
        "dt": f"{run.dt} (backfill)" if run.is_backfill else run.dt,
        "status": run.state,
        "repairs": run.repairs,
        "working": clock(run.working),
        "elapsed": clock(run.elapsed),
    }


def record_row(record: Record) -> dict[str, Any]:
    return {
        "started (UTC)": record.started_at[:19].replace("T", " "),
        "run": record.row_audit_id,
        "dt": record.dt,
        "load": record.load,
        "status": record.status,
        "seconds": record.seconds,
        "stage": record.failed_stage,
        "error": record.error,
    }


def run_data(run: JobRun, tree: Node | None = None) -> dict[str, Any]:
    data: dict[str, Any] = {
        "run_id": run.run_id,
        "job": run.job,
        "status": run.state,
        "dt": run.dt,
        "row_audit_id": run.row_audit_id,
        "is_backfill": run.is_backfill,
        "started_at": datetime.fromtimestamp(run.started, UTC).isoformat(),
        "repairs": run.repairs,
        "working_seconds": round(run.working, 3),
        "elapsed_seconds": round(run.elapsed, 3),
        "url": run.url,
    }
    if tree:
        data["tasks"] = list(map(_node_data, tree.children or ()))
    return data


def _node_data(node: Node) -> dict[str, Any]:
    if node.children is not None:
        tasks = list(map(_node_data, node.children))
        return {"job": node.name, "status": node.last.state, "url": node.last.url, "tasks": tasks}
    *earlier, last = map(_attempt_data, node.attempts)
    return {"load": node.name, **last, "earlier_attempts": earlier}


def _attempt_data(attempt: Attempt) -> dict[str, Any]:
    return {
        "status": attempt.state,
        "seconds": round(attempt.span.seconds, 3) if attempt.span else None,
        "failed_stage": attempt.stage,
        "error": attempt.error,
        "url": attempt.url,
    }
