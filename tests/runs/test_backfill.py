from generator.runs.backfill import plan_backfill
from generator.runs.runs import JobRun, TimeSpan

DATES = [f"2026-03-0{day}" for day in range(1, 6)]


def ran(steps, state="success"):
    return [JobRun(1, "nightly", state, step.parameters, (TimeSpan(0, 1),)) for step in steps]


def actions(dates, history, parameters=None, fresh=False):
    return [step.action for step in plan_backfill(dates, parameters or {}, history, fresh)]


def test_a_longer_range_adds_only_its_new_dates():
    assert actions(DATES[:3], ran(plan_backfill(DATES[:2], {}, []))) == ["skip", "skip", "run"]


def test_other_parameters_and_ordinary_runs_finish_nothing():
    history = [*ran(plan_backfill(DATES, {"rate": "1"}, [])), JobRun(2, "nightly", "success", {"dt": DATES[0]}, ())]
    assert actions(DATES[:1], history, {"rate": "1"}) == ["skip"]
    assert actions(DATES[:1], history, {"rate": "2"}) == actions(DATES[:1], history) == ["run"]


def test_a_fresh_pass_voids_only_the_dates_that_it_spans():
    history = ran(plan_backfill(DATES, {}, []))
    fresh = plan_backfill(DATES[1:4], {}, history, fresh=True)
    history += ran(fresh[:1]) + ran(fresh[1:2], "failed")
    assert actions(DATES, history) == ["skip", "skip", "repair", "run", "skip"]
    assert actions(DATES[1:3], history, fresh=True) == ["run", "run"]
