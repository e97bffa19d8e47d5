from generator.runs.repair import latest_failed, loads_to_rerun
from generator.runs.runs import JobRun, TimeSpan


def run(run_id=1, state="failed", dt="2026-03-01"):
    return JobRun(run_id, "nightly", state, {"dt": dt}, (TimeSpan(run_id, run_id),))


def test_a_failure_is_settled_by_a_later_run_for_its_date():
    history = [run(1), run(2, dt="2026-03-02"), run(3, "success", "2026-03-02"), run(4, "success", "2026-03-03")]
    assert latest_failed(history).run_id == 1


def test_a_load_that_ran_in_spite_of_the_failure_runs_again():
    states, needs = {"a": "failed", "tidy": "success", "b": "success"}, {"a": [], "tidy": ["a"], "b": []}
    assert loads_to_rerun(run(), states, [], needs, {}) == {"tidy"}
