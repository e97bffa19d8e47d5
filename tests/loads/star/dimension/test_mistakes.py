import pytest

from tests.loads.vault.warehouses import SHOP, assert_refused

MISTAKES = [
    ("{dimension: {hub: hub_o, satellites: [sat_m]}}", "is multi-active"),
    ("{dimension: {hub: hub_c, satellites: [{satellite: sat_c, columns: [nme]}]}}", "did you mean `name`?"),
    ("{dimension: {hub: hub_c, satellites: [{satellite: sat_c, columns: {id: name}}]}}", "a column `id` already"),
    ("{dimension: {hub: hub_c, type: 3}}", "2"),
]


@pytest.mark.parametrize(("load", "message"), MISTAKES)
def test_a_mistake_is_reported_at_its_line(workdir, load, message):
    assert_refused(workdir, f"{SHOP}x: {load}", 10, message)
