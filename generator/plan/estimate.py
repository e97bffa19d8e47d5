"""What a batch's jobs would take in time and in clusters."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import accumulate
from typing import NamedTuple

from generator.plan.schedule import JobPlan
from generator.plan.timeline import end_times


class Clusters(NamedTuple):
    """Every job starts its own job clusters. Serverless and existing clusters are taken to be ready at once."""

    #: The job cluster of each load that runs on one.
    of_load: Mapping[str, str]
    start_seconds: float


class EstimatedRun(NamedTuple):
    """Between `start` and `ready` the job waits for its clusters."""

    job: JobPlan
    clusters: int
    start: float
    ready: float
    end: float
    ends: Mapping[str, float]


@dataclass(frozen=True)
class Estimate:
    seconds: float
    #: The part of `seconds` that goes on waiting for clusters.
    starting_seconds: float
    cluster_starts: int
    cluster_hours: float
    #: The most loads that run at one time.
    width: int


def job_runs(
    jobs: Sequence[JobPlan], seconds: Mapping[str, float], clusters: Clusters, start: float = 0.0
) -> Iterator[EstimatedRun]:
    """The jobs one after another, from `start`."""
    for job in jobs:
        used = {clusters.of_load[load] for load in job.waits_for if load in clusters.of_load}
        ready = start
        if used:  # A job's clusters are taken to start side by side.
            ready += clusters.start_seconds
        ends = {load: ready + end for load, end in end_times(job.waits_for, seconds).items()}
        end = max(ends.values())
        yield EstimatedRun(job, len(used), start, ready, end, ends)
        start = end


def estimate(jobs: Sequence[JobPlan], seconds: Mapping[str, float], clusters: Clusters) -> Estimate:
    runs = list(job_runs(jobs, seconds, clusters))
    return Estimate(
        seconds=runs[-1].end if runs else 0.0,
        starting_seconds=sum(run.ready - run.start for run in runs),
        cluster_starts=sum(run.clusters for run in runs),
        cluster_hours=sum(run.clusters * (run.end - run.start) for run in runs) / 3600,
        width=max(map(_width, runs), default=0),
    )


def _width(run: EstimatedRun) -> int:
    changes = []
    for load, waits in run.job.waits_for.items():
        start = max(map(run.ends.__getitem__, waits), default=run.ready)
        changes += [(start, +1), (run.ends[load], -1)]
    # At one instant ends sort before starts, so a load does not overlap the one that it follows.
    changes.sort()
    return max(accumulate(change for _, change in changes))
