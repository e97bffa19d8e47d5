"""What a record keeps, and finding it again."""

from dataclasses import replace

import pytest

from generator.runtime.records import Record, attempts
from generator.runtime.stores import DeltaStore


def test_an_attempt_has_its_outcome_in_whatever_order_its_rows_are_read():
    began = Record("orders")
    ended = replace(began, status="success")
    assert attempts([began, ended]) == attempts([ended, began]) == [ended]


def test_a_repair_finds_a_success_that_only_the_fallback_took(block, tmp_path):
    with block():
        pass
    job = {"run_records": str(tmp_path / "empty"), "run_records_fallback": str(block.folder), "gen_repair": "1"}
    with block(job=job) as run:
        run.skip_if_done()
    assert run.record.status == "skipped"


@pytest.mark.parametrize("load", ["sales/daily", ".."])
def test_a_load_of_any_name_stays_inside_the_store(block, load):
    with block(load):
        pass
    assert [record.load for record in block.records] == [load]


def test_a_record_that_an_editor_saved_with_a_byte_order_mark_is_read(block):
    with block() as run:
        pass
    [file] = block.folder.rglob("*.json")
    file.write_text(file.read_text(encoding="utf-8"), encoding="utf-8-sig")
    assert block.records == [run.record]


def test_a_long_error_is_cut(block):
    with pytest.raises(ValueError, match="xxx"), block():
        raise ValueError("x" * 100_000)
    assert block.records[0].error == "ValueError: " + "x" * 4000


def test_the_cause_at_the_end_of_a_java_stack_comes_first(block):
    stack = (
        "An error occurred while calling o42.sql.\n: org.apache.spark.SparkException: Job aborted.\n"
        "\tat org.apache.spark.Job.run(Job.scala:1)\n"
        "Caused by: java.io.IOException: No space left on device\n\tat java.io.File.write(File.java:2)"
    )
    with pytest.raises(RuntimeError, match="aborted"), block():
        raise RuntimeError(stack)
    assert block.records[0].error.splitlines() == [
        "RuntimeError: IOException: No space left on device",
        "org.apache.spark.SparkException: Job aborted.",
    ]


@pytest.mark.engine
def test_an_error_that_is_no_valid_unicode_still_reaches_the_table(notebook, spark):
    name = b"caf\xe9.csv".decode(errors="surrogateescape")  # How Python names a file that is not in UTF-8.
    with pytest.raises(ValueError, match="csv"), notebook(run_records="ops.records", quiet=True):
        raise ValueError(name)
    [record] = attempts(DeltaStore(("ops", "records"), lambda: spark).find())
    assert record.error == "ValueError: caf?.csv"


@pytest.mark.engine
def test_a_statement_that_cannot_compute_a_value_fails_at_write(notebook):
    with pytest.raises(Exception, match="by zero"), notebook(table="marts.orders") as run:
        run.transform("select 1 as id")
        run.execute("create table shares as select 1 / id as share from range(1)")
    assert notebook.records[0].failed_stage == "write"
