import pytest

from tests.runs.shop import PROJECT, SHOP
from tests.stand_in import LOST_REPLY

HOUR = 3_600_000


def test_the_latest_failed_run_keeps_its_delivery_and_parameters(shop, stand_in):
    shop.fail("orders", "--dt", "2026-02-01")
    run_id = shop.fail("sales", "--param", "divisor=7")
    stand_in.now += 30 * HOUR
    repaired = shop.gen("repair", "--json").json()
    assert shop.executed() == ["people", "sales", "summary"]
    assert (shop.values("dt"), shop.values("row_audit_id")) == (["2026-03-05"], [str(run_id)])
    assert (shop.values("gen_repair"), dict(stand_in.executed)["sales"]["divisor"]) == (["1"], "7")
    assert (repaired["run_id"], repaired["repairs"]) == (run_id, 1)
    assert repaired["elapsed_seconds"] - repaired["working_seconds"] == 30 * 3600


def test_a_scheduled_runs_dt_is_the_date_in_its_time_zone(shop, stand_in):
    schedule = "nightly: {schedule: {cron: '0 0 20 * * ?', time_zone: America/Lima}}"
    shop.deploy({"project.yml": PROJECT.replace("nightly: {}", schedule)})
    stand_in.failing = {"summary"}
    stand_in.start(shop.ids["nightly"], trigger="PERIODIC")
    stand_in.finish()
    shop.gen("repair", code=1)
    assert shop.values("dt") == ["2026-03-05T01:00:00.001", "2026-03-04"]


def test_the_dt_that_the_sub_jobs_got_beats_the_runs_start_time(shop, stand_in):
    run = stand_in.runs[shop.fail("sales")]
    run["repair_history"][0]["start_time"] = run["start_time"] = run["start_time"] - 2 * HOUR
    shop.gen("repair")
    assert shop.values("dt") == ["2026-03-05"]


@pytest.mark.parametrize("given", ["sub-job", "task", "link"])
def test_it_walks_up_to_the_top_run(shop, stand_in, given):
    run_id = shop.fail("sales")
    [child] = shop.runs_of("marts_1")
    named = {"sub-job": child["run_id"], "task": child["tasks"][0]["run_id"], "link": child["run_page_url"] + "?o=1"}
    shop.gen("repair", named[given])
    assert [(asked["run_id"], asked["rerun_tasks"]) for asked in stand_in.sent("runs/repair")] == [(run_id, ["marts"])]


def test_later_repairs_name_the_one_before_and_keep_its_changes(shop, stand_in):
    run_id = shop.fail("sales")
    stand_in.runs[run_id]["repair_history"][0]["id"] = run_id  # The original run's entry, which names no repair.
    stand_in.failing = {"sales"}
    shop.gen("repair", "--param", "divisor=3", code=1)
    shop.gen("repair", code=1)
    stand_in.failing = set()
    assert "succeeded after 3 repairs" in shop.gen("repair").out
    earlier = [None, *(entry["id"] for entry in stand_in.runs[run_id]["repair_history"][1:-1])]
    assert [asked.get("latest_repair_id") for asked in stand_in.sent("runs/repair")] == earlier
    assert (shop.values("divisor"), len(shop.runs_of("nightly"))) == (["3"], 1)


def test_a_job_of_one_task_is_repaired_by_new_runs(shop, stand_in):
    run_id = shop.fail("orders", "staging")
    stand_in.now += 30 * HOUR
    stand_in.failing = {"orders"}
    assert "refused the repair (Repair is supported only for jobs with two" in shop.gen("repair", code=1).out
    stand_in.failing = set()
    shop.gen("repair", run_id)
    assert (shop.values("dt"), shop.values("row_audit_id")) == (["2026-03-05"], [str(run_id)])
    assert shop.values("gen_repair") == ["1", "2"]
    assert "no failed run" in shop.refused("repair")
    assert "nothing to repair" in shop.refused("repair", run_id)


def test_a_run_that_somebody_elses_job_started_is_repaired_by_a_new_run(shop, stand_in):
    stand_in.jobs[1] = {
        "parameters": [{"name": "dt", "default": "2026-01-01"}],
        "tasks": [{"task_key": "go", "run_job_task": {"job_id": shop.ids["nightly"]}}],
    }
    stand_in.failing = {"summary"}
    stand_in.start(1)
    stand_in.finish()
    stand_in.failing = set()
    assert "A run that a Run Job task started cannot be repaired" in shop.gen("repair").out
    assert (shop.values("dt"), shop.values("row_audit_id")) == (
        ["2026-01-01"],
        [str(shop.runs_of("nightly")[0]["run_id"])],
    )


@pytest.mark.parametrize(("job", "lost", "runs"), [("nightly", "runs/repair", 1), ("staging", "run-now", 2)])
def test_a_repair_whose_reply_was_lost_runs_once(shop, stand_in, job, lost, runs):
    shop.fail("orders", job)
    stand_in.faults[lost] = [LOST_REPLY]
    shop.gen("repair")
    assert (shop.executed().count("orders"), len(shop.runs_of(job))) == (1, runs)


@pytest.mark.parametrize(
    ("asked", "tasks", "loads"),
    [("Orders", ["staging"], "orders"), ("orders+", ["marts", "staging"], "orders,sales,summary")],
)
def test_a_successful_load_is_rerun_on_purpose(shop, stand_in, asked, tasks, loads):
    run_id = shop.gen("run", "--json").json()["run_id"]
    shop.gen("repair", run_id, "--rerun", asked)
    [sent] = stand_in.sent("runs/repair")
    assert (sent["rerun_tasks"], sent["job_parameters"]["gen_rerun"]) == (tasks, loads)


def test_reruns_that_a_failure_blocked_are_still_owed(shop, stand_in):
    run_id = shop.gen("run", "--json").json()["run_id"]
    stand_in.failing = {"sales"}
    shop.gen("repair", run_id, "--rerun", "orders+", code=1)
    stand_in.failing = set()
    shop.gen("repair")
    assert shop.values("gen_rerun") == ["", "orders,sales,summary", "sales,summary"]


def test_tasks_between_two_reruns_keep_them_in_order(dev, stand_in):
    chain = {"m/a.sql": "select 1 as x", "m/b.sql": "select * from a", "m/c.sql": "select * from b, a"}
    dev.deploy({"project.yml": "project: shop", **chain})
    run_id = dev.gen("run", "m", "--json").json()["run_id"]
    dev.gen("repair", run_id, "--rerun", "a,c")
    assert [load for load, _ in stand_in.executed] == list("abcabc")
    assert dev.values("gen_rerun") == ["", "a,c"]


def test_a_batch_that_continues_past_failures(dev, stand_in):
    dev.deploy({**SHOP, "project.yml": PROJECT + "batches: {staging: {on_failure: continue, threads: 1}}"})
    dev.fail("customers")
    assert "6 ok" in dev.gen("repair").out


def test_a_canceled_run(shop, stand_in):
    run_id = stand_in.start(shop.ids["nightly"])
    while "rates" not in shop.executed():
        stand_in.step()
    stand_in.cancel(run_id)
    assert "6 ok" in shop.gen("repair").out


def test_a_repair_after_a_later_delivery_warns(shop):
    shop.fail("sales", "--dt", "2026-03-01")
    shop.gen("run", "--dt", "2026-03-02")
    assert shop.gen("repair").err.startswith("warning: nightly has since run for 2026-03-02.")


def test_what_cannot_be_repaired(shop, stand_in):
    done = shop.gen("run", "staging", "--json").json()["run_id"]
    active = stand_in.start(shop.ids["nightly"])
    assert shop.refused("repair", active).startswith(f"run {active} is still running")
    assert shop.refused("repair") == f"there is no failed run to repair; run {active} is still active"
    assert shop.refused("repair", 5) == f"there is no run 5 on {stand_in.host}"
    assert shop.refused("repair", "last") == "`last` is not a run; give its id, or the link to it"
    assert "nothing to repair" in shop.refused("repair", done)
    assert shop.refused("repair", done, "--rerun", "sales") == f"run {done} of staging has no load `sales`"
    assert "did you mean `orders`" in shop.refused("repair", done, "--rerun", "order")
    assert shop.refused("repair", done, "--param", "dt=2026-01-01") == "--param cannot set `dt` in a repair"
    assert not stand_in.sent("runs/repair")


def test_no_permission_to_repair_starts_no_new_run(shop, stand_in):
    shop.fail("sales")
    stand_in.faults["runs/repair"] = [403]
    assert shop.refused("repair").startswith("no permission")
    assert len(shop.runs_of("nightly")) == 1
