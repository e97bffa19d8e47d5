import pytest

from tests.loads.vault.warehouses import SHOP, assert_refused

MISTAKES = [
    ("{bridge: {path: [sat_c, lnk_s]}}", "shares no role"),
    ("{bridge: {path: [lnk_s, lnk_s]}}", "has passed `lnk_s` already"),
    ("{bridge: {path: [lnk_s, {load: sat_c, join: {c: o}}]}}", "`o` is `hub_o`"),
]


@pytest.mark.parametrize(("load", "message"), MISTAKES)
def test_a_mistake_is_reported_at_its_line(workdir, load, message):
    assert_refused(workdir, f"{SHOP}x: {load}", 10, message)
