import pytest

from tests.loads.vault.warehouses import define, deliver, texts

LOADS = """
    stg: {stage: {csv: "in/{dt}/a.csv", delivery: increment, columns: {nr: int, line: int, sku: string}}}
    stg_more: {stage: {csv: {path: "in/{dt}/b.csv", optional: true}, columns: {sku: string}}}
    hub_order: {hub: {key: [nr], sources: [stg]}}
    hub_sku: {hub: {key: [sku], sources: [stg%s]}}
    lnk_line: {link: {hubs: [hub_order, hub_sku], dependent_keys: [line], sources: [stg]}}
    eff: {satellite: {parent: lnk_line, source: stg, driving_key: [order, line]}}
"""


@pytest.mark.engine
def test_a_daily_load_needs_no_earlier_delivery_and_keeps_what_a_former_source_gave(workdir, local):
    define(workdir, LOADS % ", stg_more")
    deliver(workdir, "2026-03-01", a="nr,line,sku / 1,1,a / 1,2,b", b="sku / rare")
    deliver(workdir, "2026-03-02", a="nr,line,sku / 1,1,a / 1,2,c")
    local.run(dt="2026-03-01")
    define(workdir, LOADS % "")
    local.run(dt="2026-03-01", only=["hub_sku"])
    local.rows("delete from v.stg")
    local.run(dt="2026-03-02", only=["stg", "hub_sku", "lnk_line", "eff"])
    assert texts(local, "select sku, load_ts from v.hub_sku") == [
        "- 1900-01-01",
        "a 03-01",
        "b 03-01",
        "c 03-02",
        "rare 03-01",
    ]
    lines = """
        select line, sku, valid_from, valid_to
        from v.eff_history join v.lnk_line using (hk_line) join v.hub_sku using (hk_sku)
    """
    assert texts(local, lines) == ["1 a 03-01 9999-12-31", "2 b 03-01 03-02", "2 c 03-02 9999-12-31"]


@pytest.mark.engine
def test_groups_in_sequence_and_a_satellite_without_columns(workdir, local):
    define(
        workdir,
        """
        stg: {stage: {csv: "in/{dt}/a.csv", sequence: n, columns: {id: int, n: int, tag: string}}}
        hub: {hub: {key: [id], sources: [stg]}}
        tags: {satellite: {parent: hub, source: stg, multi_active: [tag], whole_groups: true}}
        seen: {satellite: {parent: hub, source: stg, columns: []}}
        pit: {pit: {parent: hub, satellites: [tags, seen]}}
        """,
    )
    deliver(workdir, "2026-03-01", a="id,n,tag / 1,1,a / 1,2,a / 1,2,b")
    deliver(workdir, "2026-03-02", a="id,n,tag / 1,1,b / 1,1,a / 1,2,b")
    local.run(dt="2026-03-01", only=["stg", "hub", "tags", "seen"])
    local.run(dt="2026-03-02")
    versions = ["03-01 1 a", "03-01 2 a", "03-01 2 b", "03-02 2 b"]
    assert texts(local, "select load_ts, load_seq, tag from v.tags_history") == versions
    pointers = "select valid_from, tags_load_ts, tags_load_seq, seen_load_ts from v.pit where record_source = 'stg'"
    assert texts(local, pointers) == ["03-01 03-01 2 03-01", "03-02 03-02 2 03-01"]


@pytest.mark.engine
def test_a_group_keeps_its_version_while_one_of_its_rows_is_quarantined(workdir, local):
    define(
        workdir,
        """
        stg: {stage: {csv: "in/{dt}/a.csv", bad_rows: quarantine, columns: {id: int, sort: string, n: int}}}
        hub: {hub: {key: [id], sources: [stg]}}
        sat: {satellite: {parent: hub, source: stg, multi_active: [sort]}}
        """,
    )
    deliver(workdir, "2026-03-01", a="id,sort,n / 1,a,1 / 1,b,2 / 2,a,3 / 2,b,4")
    deliver(workdir, "2026-03-02", a="id,sort,n / 1,a,1 / 1,b,x / 2,a,3")
    local.run(dt="2026-03-01", only=["stg", "sat"])
    warnings = local.run(dt="2026-03-02", only=["stg", "sat"]).loads["stg"].warnings
    assert list(warnings) == ["v.stg breaks the column types: 1 row, quarantined in v.stg_quarantine"]
    assert texts(local, "select n, load_ts from v.sat_current") == ["1 03-01", "2 03-01", "3 03-02"]
