import pytest

from tests.loads.vault.warehouses import SHOP, assert_refused

MISTAKES = [
    ("{deletes: stg_o}", "delivers increments"),
    ("{deletes: hub_c}", "needs one of kind `stage`"),
    ("{deletes: {source: stg_c, key: [nme]}}", "did you mean `name`?"),
    ("{deletes: {source: stg_c, max_shrink: 0.2}}", "write it like 20%"),
]


@pytest.mark.parametrize(("load", "message"), MISTAKES)
def test_a_mistake_is_reported_at_its_line(workdir, load, message):
    assert_refused(workdir, f"{SHOP}x: {load}", 10, message)
