import pytest

from tests.loads.vault.warehouses import SHOP, assert_refused

MISTAKES = [
    ("{fact: {source: lnk_s, grain: [nr], columns: {nr: int, nrr: int}}}", "no column `nrr`"),
    ("{fact: {source: lnk_s, grain: [nr], columns: {nr: {type: int, sql: zz + 1}}}}", "no column `zz`"),
    ("{fact: {source: lnk_s, grain: [id], columns: {id: string}}}", "write one of `c_id`, `payer_id`"),
    ("{fact: {source: lnk_s, grain: [n], columns: {nr: int}}}", "has no column `n`"),
    ("{fact: {source: lnk_s, grain: [nr], at: nr, columns: {nr: int}}}", "neither a date nor a timestamp"),
    ("{fact: {source: lnk_s, grain: [nr], dimensions: [dim_c], columns: {nr: int}}}", "set `role` to one of"),
]


@pytest.mark.parametrize(("load", "message"), MISTAKES)
def test_a_mistake_is_reported_at_its_line(workdir, load, message):
    assert_refused(workdir, f"{SHOP}x: {load}", 10, message)
