"""A run in a workspace, followed through its sub-jobs down to the loads."""

import re
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace

from databricks.sdk.errors import BadRequest, NotFound
from databricks.sdk.service.jobs import Run, RunOutput, RunState, RunTask

from generator.jobs.task import CLOSING_TASK
from generator.runs.flow import (
    ACTIVE,
    EXCLUDED,
    FAILED,
    QUEUED,
    RUNNING,
    SUCCESS,
    UPSTREAM_FAILED,
    WAITING,
    loads_of,
)
from generator.runs.runs import Attempt, JobRun, Node, in_order, job_tree
from generator.runs.text import status_line
from generator.runs.workspace.deployment import Deployment
from generator.runs.workspace.runs import POLL_SECONDS, get_run, given_to, span_of, state_of, summary
from generator.runtime.errors import FAILED_AT
from generator.runtime.parameters import DT

_NEVER_BEGUN = (WAITING, UPSTREAM_FAILED, EXCLUDED)
_COLOUR = re.compile(r"\x1b\[[\d;]*m")


@dataclass(frozen=True)
class TreeReader:
    """Asks only once about an attempt that has ended."""

    deployment: Deployment
    _ended: dict[int | None, Node] = field(default_factory=dict)
    _passed_down: list[str] = field(default_factory=list)

    def read(self, run: Run) -> tuple[JobRun, Node]:
        tree = self._tree(run)
        return summary(self.deployment, run, next(iter(self._passed_down), None)), tree

    def _tree(self, run: Run) -> Node:
        if dt := given_to(run).get(DT):
            self._passed_down.append(dt)
        tasks = sorted(run.tasks or (), key=lambda task: task.attempt_number or 0)
        children = _merged(self._task(run, task) for task in tasks if task.task_key != CLOSING_TASK)
        return Node(self.deployment.key_of(run.job_id) or "", (_attempt(run),), children=children)

    def _task(self, run: Run, task: RunTask) -> Node:
        if task.run_id and task.run_id in self._ended:
            return self._ended[task.run_id]
        attempt, children = replace(_attempt(task), job_run=str(run.run_id)), None
        if task.run_job_task and self.deployment.key_of(task.run_job_task.job_id) == task.task_key:
            attempt, children = self._sub_job(task, attempt)
        elif attempt.state == FAILED:
            output = self._output(task)
            stages = re.findall(rf"{FAILED_AT}(.+)", _COLOUR.sub("", output.error_trace or ""))
            attempt = replace(attempt, stage=stages[-1] if stages else None, error=output.error or attempt.error)
        node = Node(task.task_key, (attempt,), tuple(edge.task_key for edge in task.depends_on or ()), children)
        if state_of(task) not in ACTIVE:
            self._ended[task.run_id] = node
        return node

    def _sub_job(self, task: RunTask, attempt: Attempt) -> tuple[Attempt, tuple[Node, ...]]:
        started = self._output(task).run_job_output if attempt.span else None
        if started and started.run_id:
            child = self._tree(get_run(self.deployment, started.run_id))
            state = QUEUED if child.last.state == QUEUED else attempt.state
            error = child.last.error or attempt.error
            return replace(attempt, state=state, url=child.last.url, error=error), child.children or ()
        if task.task_key not in (jobs := self.deployment.jobs):
            return attempt, ()
        # The workspace lists no tasks for a sub-job that has not begun.
        state = {RUNNING: WAITING, QUEUED: WAITING, FAILED: UPSTREAM_FAILED}.get(attempt.state, attempt.state)
        return attempt, job_tree(task.task_key, jobs, dict.fromkeys(loads_of(task.task_key, jobs), (Attempt(state),)))

    def _output(self, task: RunTask) -> RunOutput:
        with suppress(BadRequest, NotFound):  # Not every kind of task has one, and none has it at once.
            return self.deployment.client.jobs.get_run_output(task.run_id or 0)
        return RunOutput()


def follow(deployment: Deployment, run: JobRun, say: Callable[[str], None]) -> tuple[JobRun, Node]:
    """Until the run ends, a line for each sub-job that starts and each attempt of a load that ends."""
    reader, told = TreeReader(deployment), set()
    while True:
        latest, tree = reader.read(get_run(deployment, run.run_id))
        for event, line in _events(tree, since=run.passes[-1].start):
            if event not in told:
                told.add(event)
                say(line)
        if tree.last.state not in ACTIVE:
            return latest, tree
        time.sleep(POLL_SECONDS)


def _events(tree: Node, since: float) -> Iterator[tuple[object, str]]:
    loads = tree.loads()
    progress = f"[{sum(load.last.state not in ACTIVE for load in loads)}/{len(loads)}]"
    for node in tree.walk():
        for count, attempt in enumerate(node.attempts, 1):
            if (
                attempt.span
                and attempt.span.start >= since
                and (attempt.state in ACTIVE) == (node.children is not None)
            ):
                line = status_line(replace(node, attempts=node.attempts[:count]))
                detail = progress if node.children is None else attempt.error or attempt.url
                yield (node.name, attempt.url, attempt.state), f"{line}  {detail}"


def _attempt(run: Run | RunTask) -> Attempt:
    state = state_of(run)
    span = span_of(run) if run.start_time and state not in _NEVER_BEGUN else None
    told = run.state or RunState()
    message = told.queue_reason if state == QUEUED else told.state_message
    return Attempt(state, span, error=None if state in (SUCCESS, RUNNING) else message or None, url=run.run_page_url)


def _merged(nodes: Iterable[Node]) -> tuple[Node, ...]:
    """A retry or a repair lists a task again, and starts its sub-job anew."""
    merged: dict[str, Node] = {}
    for node in nodes:
        if earlier := merged.get(node.name):
            children = None if node.children is None else _merged([*(earlier.children or ()), *node.children])
            node = replace(node, attempts=earlier.attempts + node.attempts, children=children)
        merged[node.name] = node
    return in_order(merged)
