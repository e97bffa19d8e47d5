import pytest

from tests.loads.vault.warehouses import SHOP, assert_refused

MISTAKES = [
    ("{link: {hubs: [hub_o, hub_c], sources: [stg_o]}}", "set `key` to [id] or [payer]"),
    ("{link: {hubs: [hub_o, hub_o], sources: [stg_o]}}", "two hubs have the role `o`"),
    ("{link: {hubs: [hub_o], sources: [stg_c]}}", "`stg_c` has no column `nr`"),
    ("{link: {hubs: [hub_o], dependent_keys: [dai], sources: [stg_o]}}", "did you mean `day`?"),
    ("{link: {hubs: [hub_o], sources: [{source: stg_o, keys: {p: [nr]}}]}}", "has no `p`"),
]


@pytest.mark.parametrize(("load", "message"), MISTAKES)
def test_a_mistake_is_reported_at_its_line(workdir, load, message):
    assert_refused(workdir, f"{SHOP}x: {load}", 10, message)
