"""A source that the metadata no longer lists has left its keys in the hub."""

import pytest

from tests.loads.vault.warehouses import define, deliver, texts

pytestmark = pytest.mark.engine

LOADS = """
    crm: {stage: {csv: "in/{dt}/crm.csv", columns: {id: string}}}
    erp: {stage: {csv: {path: "in/{dt}/erp.csv", optional: true}, columns: {id: string}}}
    hub: {hub: {key: [id], sources: [%s]}}
"""


@pytest.fixture(scope="module")
def rows(shared_local):
    """The hub after the remaining source has corrected its first delivery."""
    workdir = shared_local.workdir
    define(workdir, LOADS % "crm, erp")
    deliver(workdir, "2026-03-01", crm="id / right / wrong", erp="id / same_day")
    deliver(workdir, "2026-03-02", crm="id / right", erp="id / next_day / both")
    shared_local.run(dt="2026-03-01")
    shared_local.run(dt="2026-03-02")
    define(workdir, LOADS % "crm")
    deliver(workdir, "2026-03-01", crm="id / right / both")
    shared_local.run(dt="2026-03-01", only=["crm", "hub"])
    return texts(shared_local, "select id, load_ts, record_source from v.hub where id is not null")


def test_a_correction_removes_only_the_keys_of_its_own_source(rows):
    others = [row for row in rows if not row.startswith("both")]
    assert others == ["next_day 03-02 erp", "right 03-01 crm", "same_day 03-01 erp"]


def test_a_key_that_turns_out_to_be_older_is_still_there_once(rows):
    assert [row for row in rows if row.startswith("both")] == ["both 03-01 crm"]
