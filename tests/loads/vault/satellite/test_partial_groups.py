"""A multi-active group replaces the one before it, so it must never be taken for whole on a guess."""

import pytest

from tests.loads.vault.warehouses import assert_errors, assert_refused, define, deliver, texts

LOADS = """
    stg: {stage: {csv: "in/{dt}/a.csv", %s, columns: {id: int, kind: string, phone: string, n: int}}}
    hub: {hub: {key: [id], sources: [stg]}}
    sat: {satellite: {parent: hub, source: stg, multi_active: [kind]%s}}
"""


def test_a_sequence_across_deliveries_needs_the_word_that_it_orders_whole_groups(workdir):
    loads = LOADS % ("sequence: n, sequence_scope: source", "")
    assert_refused(workdir, loads, 4, "use a link with `dependent_keys: [kind]`")


@pytest.mark.engine
def test_the_rows_of_a_snapshot_are_one_group_whatever_their_sequence(workdir, local):
    define(workdir, LOADS % ("sequence: n", ""))
    assert "count as one group" in workdir.ok("validate").err
    own, versions = "1,home,111,1 / 1,work,222,2 / 1,fax,333,", "2,home,4,1 / 2,home,5,2 / 2,work,6,2"
    deliver(workdir, "2026-03-01", a=f"id,kind,phone,n / {own} / {versions} / 3,home,7,1 / 3,work,8,2")
    deliver(workdir, "2026-03-02", a=f"id,kind,phone,n / {own} / 3,home,7,1")
    local.run(dt="2026-03-01", only=["stg"])
    assert not local.run(dt="2026-03-02", only=["stg", "sat"]).loads["sat"].warnings
    assert texts(local, "select phone, load_seq, load_ts from v.sat_current") == [
        *("111 2 03-01", "222 2 03-01", "333 2 03-01"),
        *("5 2 03-01", "6 2 03-01"),
        "7 1 03-02",
    ]

    deliver(workdir, "2026-03-03", a="id,kind,phone,n / 1,home,111,1 / 1,work,222,1 / 1,home,999,2")
    assert_errors(
        local.attempt(dt="2026-03-03", only=["stg", "sat"]), sat="a row that a higher `n` lacks for the key (1)"
    )


@pytest.mark.on_spark
def test_an_increment_that_lacks_a_row_fails_until_the_model_says_what_that_means(workdir, local):
    define(workdir, LOADS % ("delivery: increment", ""))
    assert "set `whole_groups: true`" in workdir.ok("validate").err
    deliver(workdir, "2026-03-01", a="id,kind,phone,n / 1,home,111, / 1,work,222,")
    deliver(workdir, "2026-03-02", a="id,kind,phone,n / 1,work,333, / 1,fax,444,")
    local.run(dt="2026-03-01", only=["stg", "sat"])
    assert_errors(local.attempt(dt="2026-03-02", only=["stg", "sat"]), sat="lacks a row that was there for the key (1)")

    by_row = """
    lnk: {link: {hubs: [hub], dependent_keys: [kind], sources: [stg]}}
    row: {satellite: {parent: lnk, source: stg}}
    """
    define(workdir, LOADS % ("delivery: increment", ", whole_groups: true") + by_row)
    assert "warning" not in workdir.ok("validate").err
    local.run(dt="2026-03-02", only=["sat", "row"])
    assert texts(local, "select phone from v.sat_current") == ["333", "444"]
    assert texts(local, "select phone from v.row_current") == ["111", "333", "444"]


@pytest.mark.engine
def test_a_group_does_not_lose_a_row_that_may_be_the_one_whose_key_does_not_parse(workdir, local):
    define(workdir, LOADS % ("bad_rows: quarantine", ""))
    deliver(workdir, "2026-03-01", a="id,kind,phone,n / 1,home,111, / 1,work,222, / x,home,9,")
    deliver(workdir, "2026-03-02", a="id,kind,phone,n / 1,home,111, / 1x,work,222,")
    local.run(dt="2026-03-01", only=["stg", "sat"])
    assert_errors(local.attempt(dt="2026-03-02", only=["stg", "sat"]), sat="may be a quarantined row whose key is")
