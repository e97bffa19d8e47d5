"""One small star, loaded once, whose rows each sit on the edge of a rule."""

from datetime import UTC, datetime
from hashlib import sha256

import pytest

from tests.loads.vault.warehouses import assert_errors, define, deliver, texts

pytestmark = pytest.mark.engine

LOADS = """
    crm: {stage: {csv: "in/{dt}/crm.csv", key: [id], columns: {id: string, city: string}}}
    shop: {stage: {csv: "in/{dt}/shop.csv", delivery: increment, columns: {nr: int, id: string, due: date}}}
    hub: {hub: {key: [id], sources: [shop, crm]}}
    del: {deletes: {source: crm}}
    sat: {satellite: {parent: hub, source: crm, deletes: del}}
    lnk: {link: {hubs: [hub], dependent_keys: [nr], columns: [due], sources: [shop]}}
    brg: {bridge: {path: [lnk]}}
    brg_known: {bridge: {path: [lnk, sat]}}
    dim: {dimension: {hub: hub, type: 2, satellites: [sat]}}
    fct: {fact: {source: lnk, grain: [nr], at: due, dimensions: [dim], columns: {nr: int, due: date}}}
    by_day: {fact: {source: lnk, grain: [nr, due], columns: {nr: int, due: date}}}
"""


@pytest.fixture(scope="module")
def result(shared_local):
    workdir = shared_local.workdir
    define(workdir, LOADS)
    deliver(workdir, "2026-03-01", crm="id,city / A,Ulm / B,Bonn", shop="nr,id,due / 1,A,2026-03-01")
    sales = "nr,id,due / 2,A, / 3,A,9999-12-31 / 4,A,2020-01-01 / 5,B,2026-03-02"
    deliver(workdir, "2026-03-02", crm="id,city / A,Hof", shop=sales)
    shared_local.run(dt="2026-03-01", only=["crm", "shop", "del", "hub", "sat", "lnk"])
    return shared_local.attempt(dt="2026-03-02")


@pytest.fixture
def star(shared_local, result):
    return shared_local


def city_of(star, number):
    return texts(star, f"select city from v.fct join v.dim using (dim_key) where nr = {number}")


def test_an_event_without_a_time_counts_when_it_was_delivered(star):
    assert city_of(star, 2) == ["Hof"]


def test_an_event_at_the_end_of_time_finds_the_current_version(star):
    assert city_of(star, 3) == ["Hof"]


def test_a_facts_load_time_is_its_delivery_and_not_its_event(star):
    assert texts(star, "select load_ts from v.fct where nr = 4") == ["03-02"]


def test_a_null_in_the_grain_fails_the_load(result):
    assert_errors(result, by_day="a row has a null in its grain (nr, due)")


def test_a_versions_key_is_a_hash_of_its_member_and_its_start(star):
    """Reports keep these keys, so they must be the same after a rebuild and an upgrade."""
    member = sha256(b"A").hexdigest()
    micros = int(datetime(2026, 3, 2, tzinfo=UTC).timestamp()) * 1_000_000
    key = sha256(f"{member}|{micros}".encode()).hexdigest()
    assert star.rows("select dim_key from v.dim where city = 'Hof'") == [(key,)]


def test_of_two_sources_on_one_day_the_first_in_sort_order_brings_the_key(star):
    assert texts(star, "select record_source from v.hub where id = 'A'") == ["crm"]


def test_a_links_ghost_is_no_path(star):
    assert texts(star, "select nr from v.brg join v.lnk using (hk_lnk)") == ["1", "2", "3", "4", "5"]


def test_a_link_that_arrives_as_its_member_is_deleted_is_no_path(star):
    assert texts(star, "select nr from v.brg_known join v.lnk using (hk_lnk)") == ["1", "2", "3", "4"]
