"""The delivery log says what a stage holds, whatever goes wrong while a delivery is stored."""

import pytest

from generator.engines.catalog import Catalog
from tests.loads.vault.warehouses import define, deliver, dying, errors, texts

pytestmark = pytest.mark.engine

DAY = "2026-03-01"
LOADS = "stg: {stage: {csv: in/a/a.csv, dated: %s, bad_rows: quarantine, columns: {id: int, n: int}}}"
LOG = "select state, row_count, quarantined from v.stg_delivery_log order by logged_at"


def test_the_log_gets_an_entry_for_each_change_and_for_nothing_else(workdir, local, monkeypatch):
    define(workdir, LOADS % "true")
    deliver(workdir, "a", a="id,n / 1,1 / 2,x")
    local.run(dt=DAY)
    local.run(dt=DAY)
    stored_once = [("begun", 1, 1), ("staged", 1, 1)]
    assert local.rows(LOG) == stored_once

    # Only the quarantined row is another, and the last run's clock was ahead.
    ahead = "load_ts, record_source, row_audit_id, logged_at + interval 1 day as logged_at"
    others = "state, row_count, quarantined, `columns`"
    local.rows(f"insert overwrite v.stg_delivery_log select {ahead}, {others} from v.stg_delivery_log")
    deliver(workdir, "a", a="id,n / 1,1 / 3,x")
    local.run(dt=DAY, row_audit_id="second")
    assert texts(local, "select get_json_object(data, '$.id') as id from v.stg_quarantine") == ["3"]
    assert local.rows("select row_audit_id from v.stg_delivery_log order by logged_at")[2:] == [("second",)] * 2

    send = Catalog.sql

    def refusing(catalog, text, *arguments, **options):
        if "`stg` REPLACE WHERE" in text:
            raise RuntimeError("the disk is full")
        return send(catalog, text, *arguments, **options)

    monkeypatch.setattr(Catalog, "sql", refusing)
    deliver(workdir, "a", a="id,n / 4,4")
    assert "the disk is full" in local.fails(dt=DAY).error
    assert local.rows(LOG) == stored_once * 2


def test_a_source_that_shows_the_present_is_read_again_after_a_run_died_halfway(workdir, local):
    define(workdir, LOADS % "false")
    deliver(workdir, "a", a="id,n / 1,1 / 2,x")
    with dying(after=5):  # The two tables, `begun`, the rows that wait for the quarantine, and the slice.
        assert errors(local.attempt(dt=DAY))
    assert texts(local, "select id from v.stg") == ["1"]
    local.run(dt=DAY)
    assert texts(local, "select get_json_object(data, '$.id') as id from v.stg_quarantine") == ["2"]
