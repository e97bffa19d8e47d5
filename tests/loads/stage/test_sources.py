"""What a rerun and a backfill do to each sort of source, and sources that are no files."""

import os
from types import SimpleNamespace

import pytest

from generator.runtime.errors import RunError
from generator.runtime.sources import Jdbc
from tests.loads.vault.warehouses import assert_errors, define, deliver, texts
from tests.local_runs import ENGINE

LOADS = """
    today: {stage: {table: raw.stock, columns: {n: int}}}
    by_day: {stage: {query: "select n from raw.stock where day = :dt", columns: {n: int}}}
"""


@pytest.mark.engine
def test_only_a_source_that_dt_addresses_is_read_again(workdir, local, spark):
    define(workdir, LOADS)
    spark.sql("create schema raw")
    spark.sql("create table raw.stock using delta as select '2026-03-02' as day, 1 as n").collect()
    local.run(dt="2026-03-02", row_audit_id="first")
    spark.sql("update raw.stock set n = 2").collect()
    [kept] = local.run(dt="2026-03-02", row_audit_id="second").loads["today"].warnings
    local.run(dt="2026-03-02", row_audit_id="third", only=["by_day"])
    assert_errors(local.attempt(dt="2026-03-02", is_backfill="true", only=["today"]), today="shows only the present")
    assert_errors(local.attempt(dt="2026-03-01"), today="would be stored as the delivery of 2026-03-01")
    assert texts(local, "select n, load_ts, record_source, row_audit_id from v.today") == ["1 03-02 today first"]
    assert texts(local, "select n, load_ts, row_audit_id from v.by_day") == ["2 03-02 second"]
    spark.sql(kept.partition("first run: ")[2]).collect()
    local.run(dt="2026-03-02", only=["today"])
    assert texts(local, "select n, load_ts from v.today") == ["2 03-02"]


@pytest.mark.engine
def test_renamed_derived_and_optional_columns_and_rows_set_aside(workdir, local):
    define(
        workdir,
        """
        stg:
          comment: It's ours
          properties: {team: crm}
          stage:
            csv: {path: "in/{dt}/a.csv", decimal: ","}
            bad_rows: quarantine
            time_zone: Europe/Berlin
            record_source: "CRM's ${x}"
            key: [id]
            columns:
              id: int
              seen: {type: timestamp, from: Last Seen}
              weight: double
              later: {type: int, optional: true}
              label: {type: string, sql: "concat(id, ' of ', :dt) -- as text"}
        del: {deletes: {source: stg, max_shrink: 0%}}
        rare: {stage: {csv: {path: "in/{dt}/rare.csv", optional: true}, columns: {id: int}}}
        hub: {hub: {key: [id], sources: [rare]}}
        """,
    )
    deliver(workdir, "2026-03-01", a='id,last  seen,weight / 1,2026-03-01 12:00,"1,5" / 2,2026-03-01T12:00:00Z,')
    deliver(workdir, "2026-03-02", a="id,last seen,weight / 1,,1.500 / 2,,")
    local.run(dt="2026-03-01")
    local.run(dt="2026-03-02", only=["stg", "del"])
    assert texts(local, "select id, seen, weight, later, label, load_ts, record_source from v.stg") == [
        "1 03-01 11:00:00 1.5 - 1 of 03-01 03-01 CRM's ${x}",
        "2 - - - 2 of 03-02 03-02 CRM's ${x}",
        "2 03-01 12:00:00 - - 2 of 03-01 03-01 CRM's ${x}",
    ]
    [(day, data)] = local.rows("select dt, data from v.stg_quarantine")
    assert day == "2026-03-02" and r"\"1.500\" in the column `weight` is no double" in data
    assert texts(local, "select id, is_deleted from v.del") == ["1 False", "2 False"]
    assert texts(local, "select id, record_source from v.hub") == ["- SYSTEM"]
    assert ("team", "crm") in local.rows("show tblproperties v.stg")


@pytest.mark.on_spark
def test_jdbc_reads_another_database(workdir, local, spark, monkeypatch):
    """Spark has Derby built in. Sail has no driver, and must say so."""
    url = f"jdbc:derby:memory:shop{os.getpid()}"
    monkeypatch.setenv("GEN_SECRET_CRM_PASSWORD", "s3cret")
    source = "query: 'select n from stock where cast(d as char(10)) = :dt', password: '{{secrets/crm/password}}'"
    define(workdir, f"stg: {{stage: {{jdbc: {{url: '{url}', user: app, {source}}}, columns: {{n: int}}}}}}")
    if ENGINE == "sail":
        assert "--engine spark" in local.fails().error
        return
    spark._jvm.System.setProperty("derby.stream.error.file", str(workdir.path / "derby.log"))
    rows = spark.sql("select * from values (1, date'2026-03-01'), (2, date'2026-03-02') as t (N, D)")
    rows.write.jdbc(f"{url};create=true", "stock")
    local.run()
    assert local.rows("select n from v.stg") == [(1,)]
    assert b"s3cret" not in b"".join(workdir.files().values())


def test_jdbc_options_get_their_secrets_and_parameters():
    run = SimpleNamespace(
        dbutils=SimpleNamespace(secrets=SimpleNamespace(get=lambda scope, key: f"{key} of {scope}")),
        parameters={"dt": "2026-03-01", "host": "db"},
    )
    source = Jdbc({"url": "jdbc:x://{host}", "query": "select 'it''s :dt', a::int, :dt", "password": "{{secrets/a/b}}"})
    seen = source.filled_options(run)
    assert seen == {"url": "jdbc:x://db", "query": "select 'it''s :dt', a::int, '2026-03-01'", "password": "b of a"}
    run.parameters["dt"] = "it's"
    with pytest.raises(RunError, match="holds a quote"):
        source.filled_options(run)
