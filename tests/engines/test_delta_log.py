import json

import pytest

from generator.engines.engine import open_engine
from generator.engines.errors import LocalError
from generator.engines.folder import StoredName, WarehouseFolder

pytestmark = pytest.mark.engine

#: What some way of splitting text takes for the end of a line, and other characters that need care.
ODD_TEXT = "a\u2028b\u2029c\x85d\x0b\x0c\x1ce\r\x00\ufeff${x}\U0010ffff"


def test_a_stage_survives_any_text_in_its_rows(workdir, local):
    stage = "{batch: m, stage: {json: 'in/{dt}.json', columns: {k: string}}}"
    workdir.write({"project.yml": f"project: shop\nloads: {{stg: {stage}}}", "m/copy.sql": "select k from stg"})
    for day in ("2026-03-01", "2026-03-02"):
        workdir.write({f"{day}.json": json.dumps({"k": ODD_TEXT}).encode()}, under="in")
        local.run(dt=day, run_records=None)
    assert local.rows("select k from m.copy") == [(ODD_TEXT,)] * 2


def test_a_log_keeps_two_checkpoints_and_every_version(tmp_path):
    warehouse = WarehouseFolder(tmp_path / "w")
    with open_engine(warehouse) as engine, engine.session() as spark:
        spark.sql("create table t (id int)")
        for number in range(41):
            spark.sql(f"insert into t values ({number})").collect()
    log = warehouse.folder(StoredName("default", "t")) / "_delta_log"
    assert sorted(int(file.name[:20]) for file in log.glob("*.parquet")) == [30, 40]
    with open_engine(warehouse) as engine, engine.session() as spark:
        assert spark.sql("select count(*) from t version as of 15").collect() == [(15,)]

    (log / f"{40:020}.checkpoint.parquet").write_bytes(b"PAR1 and no more")
    with open_engine(warehouse) as engine, engine.session() as spark:
        with pytest.raises(LocalError, match="is cut off; delete it"):
            spark.sql("select * from t")
        (log / f"{40:020}.checkpoint.parquet").unlink()
        assert spark.sql("select count(*) from t").collect() == [(41,)]


@pytest.mark.parametrize("length", [0, 100])
def test_a_cut_off_commit_of_the_records_is_named_with_a_remedy_that_works(workdir, length):
    workdir.write({"project.yml": "project: shop", "m/a.sql": "select 1 as id"})
    workdir.ok("run")
    log = workdir.path / ".warehouse/tables/ops/run_records/_delta_log"
    commit = log / f"{2:020}.json"
    commit.write_bytes(commit.read_bytes()[:length])
    remedy = "delete the files of that folder that are numbered 2 or higher"

    shown = workdir.ok("run").out
    assert "warning: the run record was not saved" in shown and remedy in shown
    assert remedy in workdir.refused("runs", "--json")

    for file in log.glob(f"{2:020}.*"):
        file.unlink()
    assert "warning" not in workdir.ok("run").out
    assert workdir.ok("runs", "--json").json()[-1]["status"] == "success"
