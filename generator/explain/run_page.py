"""A run as one HTML page: a timeline of its lanes, and failures by load and stage."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

from generator.explain import run_text
from generator.runs.flow import FAILED
from generator.runs.runs import Attempt, JobRun, Node, TimeSpan
from generator.runs.wording import clock
from generator.runtime.records import ERROR, Record
from generator.templating import Templates

_MARGIN = 107  # Percent: the last name may run past the axis.
_STEPS = (0.1, 0.2, 0.5, 1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 21600, 86400)


class _Bar(NamedTuple):
    """An attempt on the timeline, in percent of the axis."""

    name: str
    attempt: Attempt
    left: float
    width: float
    #: For its name, which may run on to the next bar.
    room: float


class _JobRows(NamedTuple):
    node: Node
    loads: list[Node]
    #: Those in which a load has started.
    lanes: list[list[Node]]


@dataclass(frozen=True)
class _Axis:
    """A run's passes end to end, so that the night spent waiting for a repair takes no room."""

    passes: Sequence[TimeSpan]

    @property
    def seconds(self) -> float:
        return max(sum(span.seconds for span in self.passes), 0.001)

    def percent(self, moment: float) -> float:
        worked = 0.0
        for span in self.passes:
            worked += min(max(moment - span.start, 0), span.seconds)
        return 100 * worked / self.seconds

    def bars(self, lane: Sequence[Node]) -> Iterator[_Bar]:
        timed = []
        for load in lane:
            for attempt in load.attempts:
                if attempt.span:
                    timed.append((attempt.span, load.name, attempt))
        timed.sort(key=lambda bar: bar[0])
        lefts = [self.percent(span.start) for span, _, _ in timed]
        next_lefts = [*lefts[1:], _MARGIN]
        for (span, name, attempt), left, next_left in zip(timed, lefts, next_lefts, strict=True):
            width = self.percent(span.end) - left
            yield _Bar(name, attempt, round(left, 3), round(width, 3), round(next_left - left, 3))

    def ticks(self) -> list[tuple[float, str]]:
        """At most ten, at round times. None is so near the end that its label would not fit."""
        step = next((step for step in _STEPS if self.seconds / step <= 10), self.seconds / 10)
        count = int(0.96 * self.seconds / step) + 1
        return [(100 * number * step / self.seconds, clock(number * step)) for number in range(count)]

    def repairs(self) -> list[tuple[float, str]]:
        """Where each begins, and how long it was waited for."""
        marks = []
        for earlier, later in pairwise(self.passes):
            marks.append((self.percent(earlier.end), clock(max(0, later.start - earlier.end))))
        return marks


def run_page(run: JobRun, tree: Node, records: Sequence[Record] | None) -> str:
    failed = _failed_attempts(tree)
    failures = _failures_by_stage(failed, records)
    # Counted in name order, so that loads with equally many failures are listed by name.
    failures_by_load: Counter[str] = Counter()
    for (load, _), count in sorted(failures.items()):
        failures_by_load[load] += count
    return Templates().render(
        "run.html.j2",
        run=run,
        tree=tree,
        axis=_Axis(run.passes),
        jobs=list(_jobs(tree)),
        failed=failed,
        failures=failures,
        loads=failures_by_load.most_common(),
        stages=sorted({stage for _, stage in failures}),
        recorded_runs=len({record.row_audit_id for record in records or ()}),
        clock=clock,
        text=run_text,
    )


def _failed_attempts(tree: Node) -> list[tuple[str, Attempt]]:
    failed = []
    for load in tree.loads():
        for attempt in load.attempts:
            if attempt.state == FAILED:
                failed.append((load.name, attempt))
    return failed


def _failures_by_stage(failed: list[tuple[str, Attempt]], records: Sequence[Record] | None) -> Counter[tuple[str, str]]:
    """By load and stage. They are counted over the records, or over this run if there are none to read."""
    failures: Counter[tuple[str, str]] = Counter()
    if records:
        for record in records:
            if record.status == ERROR:
                failures[record.load, record.failed_stage or "unknown"] += 1
    else:
        for load, attempt in failed:
            failures[load, attempt.stage or "unknown"] += 1
    return failures


def lanes(loads: Sequence[Node]) -> list[list[Node]]:
    """Chains of loads, each waiting for the one before it, so that no two bars of a row overlap."""
    by_last_load: dict[str, list[Node]] = {}
    found: list[list[Node]] = []
    for load in loads:
        open_ends = [name for name in load.after if name in by_last_load]
        if open_ends:
            lane = by_last_load.pop(open_ends[0])
        else:
            lane = []
            found.append(lane)
        lane.append(load)
        by_last_load[load.name] = lane
    return found


def _jobs(tree: Node) -> Iterator[_JobRows]:
    for job in tree.walk():
        loads = [child for child in job.children or () if not child.is_job]
        if loads:
            yield _JobRows(job, loads, [lane for lane in lanes(loads) if _has_started(lane)])


def _has_started(lane: Sequence[Node]) -> bool:
    return any(attempt.span for load in lane for attempt in load.attempts)
