"""How a cluster is set up must not reach the rows that generated loads store."""

from dataclasses import replace
from hashlib import md5

import pytest

from tests.loads.vault.warehouses import define, deliver, texts
from tests.local_runs import Local

pytestmark = pytest.mark.engine

LOADS = """
    stg: {stage: {csv: "in/{dt}/a.csv", key: [id], columns: {id: int, seen: timestamp}}}
    hub: {hub: {key: [id], sources: [stg]}}
    sat: {satellite: {parent: hub, source: stg}}
    lnk: {link: {hubs: [{hub: hub, role: a}, {hub: hub, role: b}], columns: [seen], sources: [stg]}}
    fct: {fact: {source: lnk, grain: [a_id], columns: {a_id: int, shown: {type: string, sql: cast(seen as string)}}}}
"""


def on_a_cluster(local, settings):
    def connect(catalog):
        session = local.engine.connect(catalog)
        for name, value in settings.items():
            session.spark.conf.set(name, value)
        return session

    return Local(local.workdir, replace(local.engine, connect=connect))


def test_times_and_their_hashes_are_in_utc(workdir, local):
    define(workdir, LOADS, "hashing: automate_dv")  # This profile hashes a timestamp as text.
    deliver(workdir, "2026-03-01", a="id,seen / 1,2026-03-01 02:00:00")
    on_a_cluster(local, {"spark.sql.session.timeZone": "America/Lima"}).run()
    assert texts(local, "select seen, load_ts from v.stg") == ["03-01 02:00:00 03-01"]
    assert texts(local, "select id, load_ts from v.hub") == ["- 1900-01-01", "1 03-01"]
    assert local.rows("select hashdiff from v.sat_current") == [(md5(b"2026-03-01 02:00:00").hexdigest().upper(),)]
    assert local.rows("select shown from v.fct") == [("2026-03-01 02:00:00",)]


@pytest.mark.on_spark
def test_a_value_that_cannot_be_computed_is_an_error_and_no_null(workdir, local):
    define(workdir, "stg: {stage: {query: 'select 0 as n', columns: {n: int, share: {type: double, sql: 1 / n}}}}")
    failed = on_a_cluster(local, {"spark.sql.ansi.enabled": "false"}).fails()
    assert "by zero" in failed.error
