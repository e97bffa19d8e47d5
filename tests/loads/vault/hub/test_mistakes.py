import pytest

from tests.loads.vault.warehouses import SHOP, assert_refused

MISTAKES = [
    ("{hub: {key: [idd], sources: [stg_c]}}", "`stg_c` has no column `idd`; did you mean `id`?"),
    ("{hub: {key: [id], sources: [stg_cc]}}", "did you mean `stg_c`?"),
    ("{hub: {key: [rate], sources: [stg_c]}}", "too inexact for a key"),
    ("{hub: {key: [nr], sources: [stg_o, {source: stg_c, key: [id]}]}}", "stage both as one type"),
    ("{hub: {key: [id], sources: [{source: stg_c, key: [id, name]}]}}", "one column for each"),
    ("{hub: {key: [id, id], sources: [stg_c]}}", "listed twice"),
]


@pytest.mark.parametrize(("load", "message"), MISTAKES)
def test_a_mistake_is_reported_at_its_line(workdir, load, message):
    assert_refused(workdir, f"{SHOP}x: {load}", 10, message)
