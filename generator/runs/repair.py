"""Which run to repair, and which of its loads must work although they have succeeded."""

from collections.abc import Collection, Mapping, Sequence

from generator.diagnostics.problems import Refusal
from generator.jobs.references import dynamic_values_in
from generator.runs.flow import ACTIVE, CANCELED, FAILED, NOT_RUN, SKIPPED, SUCCESS, UPSTREAM_FAILED, Job
from generator.runs.runs import JobRun
from generator.runs.selection import Needs, choose_loads
from generator.runtime import parameters as names

DONE = (SUCCESS, SKIPPED, NOT_RUN)
#: A repair keeps these, or sets them itself.
FIXED = (names.DT, names.ROW_AUDIT_ID, names.BACKFILL, names.REPAIR, names.RERUN)


def latest_failed(history: Sequence[JobRun]) -> JobRun:
    """Of runs that come oldest first. A failure is settled once its job has run again for the same `dt`."""
    last = {(run.job, run.dt): run for run in history}
    failed = [run for run in last.values() if run.state in (FAILED, CANCELED)]
    if not failed:
        active = next((run for run in reversed(history) if run.state in ACTIVE), None)
        hint = f"run {active.run_id} is still active" if active else "name a run to rerun loads of it"
        raise Refusal(f"there is no failed run to repair; {hint}")
    return max(failed, key=lambda run: run.started)


def overtaken(run: JobRun, history: Sequence[JobRun]) -> str | None:
    """A warning, if the loads that will skip themselves may since have written another delivery."""
    later = [other for other in history if other.job == run.job and other.started > run.started and other.dt != run.dt]
    if not later:
        return None
    return (
        f"warning: {run.job} has since run for {later[-1].dt}. A table that each run replaces no longer holds "
        f"{run.dt}; if the repaired loads read one, add --rerun for its load"
    )


def loads_to_rerun(
    run: JobRun, states: Mapping[str, str], asked: Collection[str], needs: Needs, jobs: Mapping[str, Job]
) -> set[str]:
    """`states` has all of the run's loads, and `asked` takes `load`, `load+` and `+load`."""
    chosen = choose_loads(needs, asked)
    for pattern in " ".join(asked).replace(",", " ").split():
        if not choose_loads(needs, [pattern.strip("+")]) <= states.keys():
            raise Refusal(f"run {run.run_id} of {run.job} has no load `{pattern.strip('+')}`")
    unfinished = {load for load, state in states.items() if state not in DONE}
    if run.state == SUCCESS and not chosen and not {FAILED, UPSTREAM_FAILED} & set(states.values()):
        raise Refusal(f"run {run.run_id} succeeded, so there is nothing to repair; --rerun LOAD runs a load again")
    # The last repair was to rerun these and did not get to, so their records still show the old success.
    chosen |= unfinished & set(run.parameters.get(names.RERUN, "").split(","))
    # Through `run_if`, these ran in spite of a failure that they waited on.
    failed = [f"{load}+" for load, state in states.items() if state == FAILED and load in needs]
    chosen |= choose_loads(needs, failed) - unfinished
    working = unfinished | chosen
    for job in jobs.values():  # Branches are decided again, and a load that skips itself sets no task values.
        if any(task["task_key"] in working for task in job.get("tasks", [])):
            chosen |= {task["task_key"] for task in job["tasks"] if "condition_task" in task}
            chosen |= {each.parts[1] for each in dynamic_values_in(job["tasks"]) if each.is_task_value}
    return chosen & states.keys()
