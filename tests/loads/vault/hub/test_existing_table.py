import pytest

from tests.loads.vault.warehouses import define, deliver, texts

LOADS = """
    stg: {stage: {csv: "in/{dt}/a.csv", columns: {id: string}}}
    hub: {hub: {key: [id], sources: [stg]}, comment: Keys, properties: {team: crm}, cluster_by: [id]}
"""
MIGRATED = """
    create table v.hub using delta as
    select upper(md5('A')) as HK_HUB, 'a' as ID, timestamp'2020-01-01' as LOAD_TS, 'old' as RECORD_SOURCE
"""


@pytest.mark.engine
def test_another_tools_table_is_loaded_only_once_it_is_adopted(workdir, local, spark):
    define(workdir, LOADS, "hashing: automate_dv")
    deliver(workdir, "2026-03-01", a="id / a / b")
    spark.sql("create schema v")
    spark.sql(MIGRATED).collect()
    cause, _, statement = local.fails().error.partition("adopt it: ")
    assert "v.hub exists, and no generated load made it" in cause
    local.rows(statement)
    local.run(only=["hub"])
    assert texts(local, "select id, record_source from v.hub") == ["- SYSTEM", "a old", "b stg"]
    assert ("team", "crm") in local.rows("show tblproperties v.hub")
