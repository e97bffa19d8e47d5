"""An extract with a look-back window sends versions again."""

import pytest

from tests.loads.vault.warehouses import assert_errors, assert_refused, define, deliver, texts

LOADS = """
    stg: {stage: {csv: "in/{dt}/a.csv", delivery: increment, %s columns: {id: string, v: string, n: int}}}
    hub: {hub: {key: [id], sources: [stg]}}
    sat: {satellite: {parent: hub, source: stg}}
"""
GROUPS = "    many: {satellite: {parent: hub, source: stg, multi_active: [v], whole_groups: true}}\n"
PIT = "    pit: {pit: {parent: hub, satellites: [sat]}}\n"


@pytest.mark.engine
def test_a_sequence_that_goes_back_is_a_warning_until_its_scope_is_stated(workdir, local):
    define(workdir, LOADS % "sequence: n,")
    deliver(workdir, "2026-03-01", a="id,v,n / abc,A,1 / abc,B,2 / old,NEW,5 / same,S,1")
    deliver(workdir, "2026-03-02", a="id,v,n / abc,A,1 / abc,B,2 / abc,C,3 / old,OLD,3 / same,S,7")
    deliver(workdir, "2026-03-03", a="id,v,n / same,STALE,6 / old,FIXED,5")
    assert not local.run(dt="2026-03-01").loads["sat"].warnings
    [warning] = local.run(dt="2026-03-02").loads["sat"].warnings
    assert "give `stg` `sequence_scope: source`" in warning

    define(workdir, LOADS % "sequence: n, sequence_scope: source," + GROUPS + PIT)
    local.run(dt="2026-03-02", only=["sat"])
    local.run(dt="2026-03-03")
    for table in ("sat", "many"):
        versions = texts(local, f"select v, load_ts from v.{table}_history")
        assert versions == ["A 03-01", "B 03-01", "C 03-02", "FIXED 03-03", "NEW 03-01", "S 03-01"]
    assert texts(local, "select valid_from from v.pit join v.hub using (hk_hub) where id = 'same'") == ["03-01"]

    deliver(workdir, "2026-03-04", a="id,v,n / abc,D,")
    unordered = "stg has no `n` for the key (abc)"
    assert_errors(local.attempt(dt="2026-03-04", only=["stg", "sat", "many"]), sat=unordered, many=unordered)


def test_a_scope_needs_a_sequence(workdir):
    assert_refused(workdir, LOADS % "sequence_scope: source,", 2, "`sequence_scope` needs a `sequence`")
