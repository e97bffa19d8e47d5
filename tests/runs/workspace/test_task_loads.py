"""A deployed run shows a `task` load, and not the tasks that go before it."""

PROJECT = """
    project: shop
    workflows: {nightly: {schedule: {cron: "0 30 0 * * ?", time_zone: Europe/Berlin}}}
    batches: {b: {layout: flat}}
    loads:
      z_first: {batch: b, sql: select 1 a}
      export:
        batch: b
        depends_on: [z_first]
        backfill: false
        task: {notebook_task: {notebook_path: /Workspace/x, base_parameters: {day: "{{job.parameters.dt}}"}}}
      last: {batch: b, depends_on: [export], sql: select 1 a}
"""


def shown(dev):
    return [(task["status"], task["load"]) for task in dev.gen("runs", "latest", "--json").json()["tasks"]]


def test_a_backfill_and_its_repair_leave_the_export_out(dev):
    dev.deploy({"project.yml": PROJECT})
    backfill = ["backfill", "b", "--from", "2026-03-01", "--to", "2026-03-01"]
    dev.stand_in.failing = {"last"}
    dev.gen(*backfill, code=1)
    assert shown(dev) == [("success", "z_first"), ("skipped", "export"), ("failed", "last")]
    dev.stand_in.failing = set()
    dev.gen(*backfill)
    assert dev.executed() == ["last", "last", "z_first"]


def test_a_failure_of_the_dt_step_is_the_loads_and_is_repaired(dev):
    dev.deploy({"project.yml": PROJECT}).fail("gen_dt_for_export", "b")
    assert shown(dev) == [("success", "z_first"), ("failed", "export"), ("upstream_failed", "last")]
    dev.gen("repair")
    assert dev.executed() == ["export", "gen_dt_for_export", "last"]
