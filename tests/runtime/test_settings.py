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
