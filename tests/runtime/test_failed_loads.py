"""A load that fails changes no table, its quarantine included."""

import pytest

from tests.loads.vault.warehouses import assert_errors, define, deliver, texts

pytestmark = pytest.mark.engine

LOADS = """
    stg:
      stage: {csv: "in/{dt}/a.csv", columns: {id: int, n: int, m: int}}
      expect: [{range: {column: n, min: 0}, on_violation: quarantine}]
    merged:
      store: merge
      key: [id]
      sql: select id, n from raw.a
      expect: &rule [{input: raw.a, range: {column: n, min: 0}, on_violation: quarantine}]
    script:
      sql: |
        create or replace temporary view good as select * from raw.a;
        create or replace table script as select case when n = 3 then raise_error('three') else n end as n from good
      expect: *rule
    coded: {expect: [{input: raw.a, unique: id}]}
"""
CODED = """
    def load(run):
        run.write(run.sql("select count(*) as n from raw.a"))
"""


def test_no_kind_of_load_leaves_a_commit_behind(workdir, local, spark):
    def commits():
        return sorted(workdir.path.glob(".warehouse/tables/v/*/_delta_log/*.json"))

    define(workdir, LOADS)
    workdir.write({"v/coded.py": CODED})
    deliver(workdir, "2026-03-01", a="id,n,m / 1,-1,0 / 2,2,0")
    spark.sql("create schema raw")
    spark.sql("create table raw.a using delta as select * from values (1, -1), (2, 2) t(id, n)").collect()
    local.run()
    before = commits()

    deliver(workdir, "2026-03-01", a="id,n,m / 1,1,x / 2,-2,0")
    spark.sql("insert into raw.a values (2, 3), (3, -3)").collect()
    assert_errors(local.attempt(), stg='"x"', merged="2 rows have the key", script="three", coded="breaks unique")
    assert commits() == before
    assert texts(local, "select data from v.merged_quarantine") == ['{"id":1,"n":-1}']


@pytest.mark.on_spark
def test_the_rejected_rows_are_those_of_before_the_write(notebook):
    """A query that reads its own table gives other rows once that is written."""
    notebook.spark.sql("create schema marts")
    notebook.spark.sql("create table marts.orders using delta as select cast(0 as bigint) as id").collect()
    with notebook(table="marts.orders") as run:
        run.expect("marts.orders", condition="id <> 1", on_violation="quarantine")
        new = run.transform("select id from range(3) where id > (select max(id) from marts.orders)")
        run.write(new, mode="merge", key=["id"])
    assert notebook.rows("select id from marts.orders") == [(0,), (2,)]
    assert notebook.rows("select data from marts.orders_quarantine") == [('{"id":1}',)]
