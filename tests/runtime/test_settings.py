"""What a block makes of its arguments and of the job's parameters."""

from unittest.mock import MagicMock

import pytest

from generator import runtime as genrun


def test_a_constant_beats_a_job_parameter_of_its_name(block):
    with block(job={"rate": "1"}, parameters=["rate"], constants={"rate": "2"}) as run:
        assert run.parameters["rate"] == "2"


@pytest.mark.parametrize(
    ("moment", "grain", "dt"),
    [
        ("2026-03-01T00:30:00+01:00", "day", "2026-02-28"),
        ("2026-03-01T00:30:00+01:00", "hour", "2026-02-28T23:00:00"),
        ("2026-03-01T00:30:15-05:00", "instant", "2026-03-01T05:30:15"),
    ],
)
def test_an_instant_with_an_offset_is_named_in_utc(block, moment, grain, dt):
    with block(job={"dt": moment, "gen_grain": grain}) as run:
        assert run.dt == dt


def test_each_run_outside_a_job_has_an_id_of_its_own(block):
    for _ in range(2):
        with block(job={"row_audit_id": None}):
            pass
    first, second = block.records
    assert first.row_audit_id != second.row_audit_id


def test_a_note_that_was_not_resolved_is_left_out_of_the_record(block):
    with block(job={"gen_job_id": "1", "gen_run_id": "2", "gen_workspace_url": "{{workspace.url}}"}):
        pass
    assert (block.records[0].status, block.records[0].run_url) == ("success", None)


def test_a_workspace_without_a_scheme_still_gives_a_link(block):
    with block(job={"gen_job_id": "1", "gen_run_id": "2", "gen_workspace_url": "shop.example.com"}):
        pass
    assert block.records[0].run_url == "https://shop.example.com/jobs/1/runs/2"


def test_a_store_that_was_not_resolved_is_not_made_a_folder(block, workdir):
    with pytest.raises(genrun.RunError, match="run_records"), block(job={"run_records": "./{{job.name}}/records"}):
        pass
    assert list(workdir.path.iterdir()) == []


@pytest.mark.parametrize(
    ("table", "statements"),
    [
        (None, ["USE CATALOG `shop`"]),
        ("marts.orders", ["USE CATALOG `shop`", "USE SCHEMA `me_marts`"]),
        ("lake.raw.orders", ["USE CATALOG `lake`", "USE SCHEMA `raw`"]),
    ],
)
def test_the_block_starts_in_the_catalog_and_schema_of_its_table(block, table, statements):
    """A local session starts in the target's catalog anyway. One on Databricks starts in the workspace's default."""
    spark = MagicMock()
    with block(job={"gen_catalog": "shop", "gen_schema_prefix": "me_"}, table=table, spark=spark):
        assert [call.args[0] for call in spark.sql.call_args_list] == statements


@pytest.mark.parametrize("job", [{"dt": ""}, {"dt": " "}, {"dt": None}, {"gen_from_batch": "|0|7"}])
def test_a_generated_job_never_takes_dt_from_the_clock(block, job):
    with pytest.raises(genrun.RunError, match="`dt` is empty"), block(job={"gen_lib": "/lib", **job}):
        pass
    assert block.records[0].failed_stage == "setup"


def test_a_notebook_outside_a_job_says_that_dt_is_the_clocks(block, capsys):
    with block(job={"dt": None}, quiet=True) as run:
        assert f"no `dt` was given, so it is {run.dt}, by the clock" in capsys.readouterr().err


def test_what_a_job_hands_down_must_be_resolved(block):
    job = {"gen_from_workflow": "{{job.parameters.dt}}|0|7"}
    with pytest.raises(genrun.RunError, match="not resolved"), block(job=job):
        pass


def test_a_sub_job_with_a_dt_of_its_own_is_warned_of(block, capsys):
    for handed_down, is_warned_of in (("2026-03-01", False), ("2026-02-28", True)):
        with block(job={"gen_from_workflow": f"{handed_down}|0|7"}) as run:
            assert run.dt == handed_down
        assert ("a `task` load of this job is given 2026-03-01" in capsys.readouterr().err) == is_warned_of


def test_the_blocks_own_dt_beats_what_is_handed_down(block):
    with block(job={"gen_from_workflow": "2026-03-02|0|9"}, dt="2026-01-01") as run:
        assert (run.dt, run.row_audit_id) == ("2026-01-01", "9")


def test_a_repair_cannot_move_dt(block):
    def attempt(dt, repair):
        with block(job={"dt": dt, "gen_repair": repair}) as run:
            run.skip_if_done()

    with pytest.raises(genrun.RunError, match="write it as"):
        attempt("soon", "0")
    attempt("2026-03-01", "1")
    with pytest.raises(genrun.RunError, match="began with dt 2026-03-01, and its repair has 2026-03-02"):
        attempt("2026-03-02", "2")
    attempt("2026-03-01", "3")
    assert [record.status for record in block.records] == ["error", "success", "error", "skipped"]


def test_a_load_that_another_projects_job_started_touches_nothing_of_that_project(workdir, block):
    sales = "project: sales\nloads: {orders: {batch: x, sql: select 1 a}}"
    theirs = workdir.write({"project.yml": sales}).jobs()["x_1"]["parameters"]
    assert {"name": "gen_project", "default": "sales"} in theirs
    assert 'project="sales"' in workdir.files()["notebooks/x/orders.py"].decode()
    with pytest.raises(genrun.RunError, match="of the project `sales`, and a job of `shop` started it"):
        block(job={"gen_project": "shop"}, project="sales")
    assert block.records == []
    with block(job={"gen_project": "sales"}, project="sales"):
        pass
    assert block.records[0].status == "success"
