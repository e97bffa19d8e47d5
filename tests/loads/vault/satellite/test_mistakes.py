import pytest

from tests.loads.vault.warehouses import SHOP, assert_refused

MISTAKES = [
    ("{satellite: {parent: hub_c, source: stg_c, columns: [nme]}}", "did you mean `name`?"),
    ("{satellite: {parent: stg_c, source: stg_c}}", "needs one of kind `hub`, `link`"),
    ("{satellite: {parent: hub_c, source: stg_o}}", "set `key` to [id] or [payer]"),
    ("{satellite: {parent: hub_c, source: stg_c, driving_key: c}}", "only a link has a driving key"),
    ("{satellite: {parent: lnk_s, source: stg_o, driving_key: hub_c}}", "does not name one role"),
    ("{satellite: {parent: lnk_s, source: stg_c}}", "must list `stg_c` once"),
    (
        "{satellite: {parent: hub_c, source: stg_c, deletes: d}}\nd: {deletes: {source: stg_c, key: [name]}}",
        "follows another key",
    ),
]


@pytest.mark.parametrize(("load", "message"), MISTAKES)
def test_a_mistake_is_reported_at_its_line(workdir, load, message):
    assert_refused(workdir, f"{SHOP}x: {load}", 10, message)
