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


class JobRun(NamedTuple):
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
) -> Iterator[JobRun]:
    for job in jobs:
        count = len({clusters.of_load[load] for load in job.waits_for if load in clusters.of_load})
        ready = start + (clusters.start_seconds if count else 0)
        ends = {load: ready + end for load, end in end_times(job.waits_for, seconds).items()}
        yield (run := JobRun(job, count, start, ready, max(ends.values()), ends))
        start = run.end


def estimate(jobs: Sequence[JobPlan], seconds: Mapping[str, float], clusters: Clusters) -> Estimate:
    runs = list(job_runs(jobs, seconds, clusters))
    return Estimate(
        runs[-1].end if runs else 0.0,
        sum(run.ready - run.start for run in runs),
        sum(run.clusters for run in runs),
        sum(run.clusters * (run.end - run.start) for run in runs) / 3600,
        max(map(_width, runs), default=0),
    )


def _width(run: JobRun) -> int:
    starts = [max(map(run.ends.__getitem__, waits), default=run.ready) for waits in run.job.waits_for.values()]
    events = sorted([*((start, 1) for start in starts), *((end, -1) for end in run.ends.values())])
    return max(accumulate(change for _, change in events))
