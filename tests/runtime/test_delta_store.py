from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

import pytest

from generator import runtime as genrun
from generator.runtime.records import attempts
from generator.runtime.stores import DeltaStore

pytestmark = pytest.mark.engine


def saved(spark, **wanted):
    return DeltaStore(("ops", "records"), lambda: spark).find(**wanted)


class Refusing:
    """A session in which some statements fail, the first `times` that they are sent."""

    def __init__(self, spark, start, message, times=99):
        self.spark, self.start, self.message, self.times = spark, start, message, times

    def sql(self, text):
        if text.startswith(self.start) and self.times:
            self.times -= 1
            raise RuntimeError(self.message)
        return self.spark.sql(text)

    def __getattr__(self, name):
        return getattr(self.spark, name)


@pytest.mark.on_spark
def test_a_record_comes_back_as_it_was_saved(notebook, spark):
    text = "it's \\ ${x} ü\nsecond line"
    assert saved(spark) == []
    with pytest.raises(ValueError), notebook(run_records="ops.records", constants={"text": text}) as run:
        raise ValueError(text)
    assert sorted(record.status for record in saved(spark)) == ["error", "running"]
    assert attempts(saved(spark, load="orders", dt="2026-03-01")) == [run.record]
    assert run.record.error == f"ValueError: {text}"
    assert saved(spark, load="other") == []


@pytest.mark.on_spark
def test_eight_lanes_that_race_to_create_the_store_lose_no_record(engine, spark, capsys):
    start = Barrier(8)

    def lane(number):
        with engine.session("shop") as own:
            start.wait()
            with genrun.notebook(f"load_{number}", dt="2026-03-01", run_records="ops.records", spark=own):
                pass

    with ThreadPoolExecutor(8) as lanes:
        list(lanes.map(lane, range(8)))
    expected = [(f"load_{number}", status) for number in range(8) for status in ("running", "success")]
    assert sorted((record.load, record.status) for record in saved(spark)) == expected
    assert "warning" not in capsys.readouterr().err


@pytest.mark.parametrize(
    ("start", "message"),
    [("CREATE TABLE", "[DELTA_PROTOCOL_CHANGED] by a concurrent update"), ("CREATE SCHEMA", "[SCHEMA_ALREADY_EXISTS]")],
)
def test_a_lost_race_is_tried_again(notebook, spark, start, message):
    with notebook(run_records="ops.records", spark=Refusing(spark, start, message, times=2)):
        pass
    assert len(saved(spark)) == 2


@pytest.mark.parametrize("start", ["CREATE SCHEMA", "CREATE TABLE", "INSERT"])
def test_a_refused_store_says_what_to_grant_and_falls_back(notebook, spark, capsys, start):
    refusing = Refusing(spark, start, "PERMISSION_DENIED")
    with notebook(run_records="ops.records", run_records_fallback=notebook.folder, spark=refusing):
        pass
    [warning] = capsys.readouterr().err.splitlines()
    assert all(words in warning for words in ("ops.records", "PERMISSION_DENIED", "once", "CREATE TABLE", "MODIFY"))
    assert [record.status for record in notebook.records] == ["success"]
