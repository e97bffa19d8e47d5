"""A run as one HTML page: a timeline of its lanes, and failures by load and stage."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate
from typing import Any

from generator.runs import text
from generator.runs.flow import FAILED
from generator.runs.runs import Attempt, JobRun, Node, Span
from generator.runs.wording import clock
from generator.runtime.records import ERROR, Record
from generator.templating import Templates

_MARGIN = 107  # Percent: the last name may run past the axis.
_STEPS = (0.1, 0.2, 0.5, 1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 21600, 86400)


@dataclass(frozen=True)
class _Axis:
    """A run's passes end to end, so that the night spent waiting for a repair takes no room."""

    passes: Sequence[Span]

    @property
    def seconds(self) -> float:
        return max(sum(span.seconds for span in self.passes), 0.001)

    def percent(self, moment: float) -> float:
        return 100 * sum(min(max(moment - span.start, 0), span.seconds) for span in self.passes) / self.seconds

    def bars(self, lane: Sequence[Node]) -> Iterator[tuple[str, Attempt, float, float, float]]:
        """Each attempt with its left edge, its width, and the room for its name, which may run on to the next bar."""
        timed = [(each.span, load.name, each) for load in lane for each in load.attempts if each.span]
        timed.sort(key=lambda bar: bar[0])
        lefts = [self.percent(span.start) for span, _, _ in timed]
        for (span, name, attempt), left, limit in zip(timed, lefts, [*lefts[1:], _MARGIN], strict=True):
            yield name, attempt, round(left, 3), round(self.percent(span.end) - left, 3), round(limit - left, 3)

    def ticks(self) -> list[tuple[float, str]]:
        step = next((step for step in _STEPS if self.seconds / step <= 10), self.seconds / 10)
        return [(100 * n * step / self.seconds, clock(n * step)) for n in range(int(0.96 * self.seconds / step) + 1)]

    def repairs(self) -> list[tuple[float, str]]:
        """Where each begins, and how long it was waited for."""
        ends = accumulate(100 * span.seconds / self.seconds for span in self.passes)
        return [
            (end, clock(max(0, later.start - span.end)))
            for end, span, later in zip(ends, self.passes, self.passes[1:], strict=False)
        ]


def run_page(run: JobRun, tree: Node, records: Sequence[Record] | None) -> str:
    """Failures are counted over the records, or over this run if there are none to read."""
    axis = _Axis(run.passes)
    failed = [(load.name, attempt) for load in tree.loads() for attempt in load.attempts if attempt.state == FAILED]
    failures = Counter(
        [(record.load, record.failed_stage or "unknown") for record in records if record.status == ERROR]
        if records
        else [(name, attempt.stage or "unknown") for name, attempt in failed]
    )
    return Templates().render(
        "run.html.j2",
        run=run,
        tree=tree,
        axis=axis,
        jobs=list(_jobs(tree)),
        failed=failed,
        failures=failures,
        loads=Counter(load for load, _ in sorted(failures.elements())).most_common(),
        stages=sorted({stage for _, stage in failures}),
        recorded_runs=len({record.row_audit_id for record in records or ()}),
        clock=clock,
        text=text,
    )


def lanes(loads: Sequence[Node]) -> list[list[Node]]:
    """Chains of loads, each waiting for the one before it, so that no two bars of a row overlap."""
    ends: dict[str, list[Node]] = {}
    found: list[list[Node]] = []
    for load in loads:
        if not (lane := next((ends.pop(name) for name in load.after if name in ends), [])):
            found.append(lane)
        lane.append(load)
        ends[load.name] = lane
    return found


def _jobs(tree: Node) -> Iterator[dict[str, Any]]:
    for job in tree.walk():
        if loads := [child for child in job.children or () if child.children is None]:
            started = [lane for lane in lanes(loads) if any(each.span for load in lane for each in load.attempts)]
            yield {"node": job, "loads": loads, "lanes": started}
