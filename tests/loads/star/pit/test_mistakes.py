import pytest

from tests.loads.vault.warehouses import SHOP, assert_refused

MISTAKES = [
    ("{pit: {parent: hub_o, satellites: [sat_c]}}", "is a satellite of `hub_c`, not of `hub_o`"),
    ("{pit: {parent: hub_c, satellites: [sat_x]}}", "unknown load `sat_x`"),
]


@pytest.mark.parametrize(("load", "message"), MISTAKES)
def test_a_mistake_is_reported_at_its_line(workdir, load, message):
    assert_refused(workdir, f"{SHOP}x: {load}", 10, message)
