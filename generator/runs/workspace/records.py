"""A target's run records, read through a SQL warehouse."""

import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from typing import Any

from databricks.sdk import WorkspaceClient
from databricks.sdk.service.sql import StatementParameterListItem, StatementState

from generator.diagnostics.problems import Refusal
from generator.runs.flow import FAILED, SKIPPED, SUCCESS
from generator.runs.parameters import defaults
from generator.runs.runs import Attempt, Node
from generator.runs.workspace.deployment import Deployment
from generator.runs.workspace.runs import POLL_SECONDS
from generator.runtime import parameters as names
from generator.runtime import records
from generator.runtime.records import Record, attempts, from_row
from generator.runtime.settings import Namespace
from generator.runtime.sql import quoted
from generator.runtime.stores import COLUMNS, OFF, is_path

#: A statement's answer may not exceed 25 MiB.
MOST_RECORDS = 10_000
_FILTERS = {"load": "lower(`load`) = lower(:load)", "dt": "startswith(dt, :dt)", "run": "row_audit_id = :run"}
# The API gives every value as text, and the time zone of a timestamp would be the warehouse's.
_SELECTED = ", ".join(
    f"unix_micros({quoted(name)}) AS {quoted(name)}" if kind == "timestamp" else quoted(name)
    for name, kind in COLUMNS.items()
)
_TYPES: dict[str, Callable[[str], Any]] = {
    "timestamp": lambda micros: datetime.fromtimestamp(0, UTC) + timedelta(microseconds=int(micros)),
    "boolean": lambda text: text == "true",
    "double": float,
    "int": int,
}


def read_records(deployment: Deployment, warehouse_id: str, **wanted: str | None) -> list[Record]:
    """The latest attempts, oldest first. `wanted` may name a `load`, the start of a `dt`, or a `run`."""
    given = {name: value for name, value in wanted.items() if value}
    where = " AND ".join(["target = :target", *(_FILTERS[name] for name in given)])
    saved: list[Record] = []
    for table in _tables(deployment):
        # Of an attempt's two rows, the one that says `running` is only wanted when there is no other.
        statement = (
            f"SELECT {_SELECTED} FROM {table} WHERE {where} "
            f"QUALIFY row_number() OVER (PARTITION BY attempt_id ORDER BY status = '{records.RUNNING}') = 1 "
            f"ORDER BY started_at DESC LIMIT {MOST_RECORDS}"
        )
        saved += map(_record, _rows(deployment.client, warehouse_id, statement, given | {"target": deployment.target}))
    return attempts(saved)


def with_records(node: Node, saved: Sequence[Record]) -> Node:
    """With what only the records know: a failure's stage, and which successes were loads skipping themselves."""
    own: dict[tuple[str, str | None, bool], list[Record]] = {}
    for record in saved:
        if record.status != records.RUNNING:
            own.setdefault((record.load, record.run_id, record.status == records.ERROR), []).append(record)

    def told(load: str, attempt: Attempt) -> Attempt:
        left = own.get((load, attempt.job_run, attempt.state == FAILED))
        if not left or attempt.state not in (SUCCESS, FAILED):
            return attempt
        record = left.pop()
        state = SKIPPED if record.status == records.SKIPPED else attempt.state
        return replace(attempt, state=state, stage=record.failed_stage, error=record.error)

    def visit(node: Node) -> Node:
        if node.children is not None:
            return replace(node, children=tuple(map(visit, node.children)))
        return replace(node, attempts=tuple(told(node.name, each) for each in reversed(node.attempts))[::-1])

    return visit(node)


def _tables(deployment: Deployment) -> list[str]:
    values = defaults(deployment.settings(next(iter(deployment.outermost() or deployment.jobs))))
    namespace = Namespace(values.get(names.CATALOG, ""), values.get(names.SCHEMA_PREFIX, ""))
    stores = [values.get(name) or OFF for name in (names.RUN_RECORDS, names.RUN_RECORDS_FALLBACK)]
    if stores[0].lower() == OFF or is_path(stores[0]):
        raise Refusal(f"`run_records` of {deployment.target} is `{stores[0]}`, and a SQL warehouse reads only a table")
    return [namespace.name(at.removeprefix("delta:")) for at in stores if at.lower() != OFF and not is_path(at)]


def _rows(client: WorkspaceClient, warehouse_id: str, sql: str, values: dict[str, str]) -> Iterator[dict[str, Any]]:
    api = client.statement_execution
    parameters = [StatementParameterListItem(name, value=value) for name, value in values.items()]
    answer = api.execute_statement(sql, warehouse_id, parameters=parameters, wait_timeout="30s")
    while answer.status and answer.status.state in (StatementState.PENDING, StatementState.RUNNING):
        time.sleep(POLL_SECONDS)
        answer = api.get_statement(answer.statement_id or "")
    if not answer.status or answer.status.state != StatementState.SUCCEEDED:
        message = (answer.status and answer.status.error and answer.status.error.message) or "the query was canceled"
        if "TABLE_OR_VIEW_NOT_FOUND" in message:  # The first load to end creates it.
            return
        raise Refusal(f"the run records cannot be read: {message.strip().splitlines()[0]}")
    chunk = answer.result
    while chunk:
        yield from (dict(zip(COLUMNS, row, strict=True)) for row in chunk.data_array or ())
        index = chunk.next_chunk_index
        chunk = None if index is None else api.get_statement_result_chunk_n(answer.statement_id or "", index)


def _record(row: dict[str, Any]) -> Record:
    return from_row({name: _TYPES.get(COLUMNS[name], str)(text) for name, text in row.items() if text is not None})
