"""What a vault load does about deliveries that it has missed, that are purged, or that were staged another way."""

import pytest

from tests.loads.vault.warehouses import assert_errors, define, deliver, dying, errors, texts

pytestmark = pytest.mark.engine

ONE, TWO, THREE = "2026-03-01", "2026-03-02", "2026-03-03"
LOADS = """
    stg: {stage: {csv: "in/{dt}/a.csv", delivery: increment, columns: {id: string, v: string%s}}}
    hub: {hub: {key: [id], sources: [stg]}}
    sat: {satellite: {parent: hub, source: stg}}
"""


def stage(workdir, local, day, lines):
    deliver(workdir, day, a=lines)
    return local.run(dt=day, only=["stg"]).loads["stg"].warnings


def take(local, day, load="sat"):
    return local.run(dt=day, only=[load]).loads[load].warnings


def test_a_correction_is_refused_while_a_later_delivery_is_purged_even_one_that_changed_nothing(workdir, local):
    define(workdir, LOADS % "")
    stage(workdir, local, ONE, "id,v / 1,A")
    stage(workdir, local, TWO, "id,v / 1,A / 2,A")
    take(local, TWO)
    local.rows(f"delete from v.stg where id = '1' and load_ts = timestamp'{TWO}'")  # A part is as bad as all.
    assert not take(local, ONE)

    stage(workdir, local, ONE, "id,v / 1,B")
    cause, _, statement = local.fails(dt=THREE, only=["sat"]).error.partition("give up the change: ")
    assert "v.sat has taken the delivery 2026-03-02, which v.stg no longer holds in full" in cause
    local.rows(statement)
    [warning] = take(local, THREE)
    assert "has not taken the delivery 2026-03-01, which v.stg no longer holds" in warning
    assert not take(local, THREE)
    assert texts(local, "select v, valid_from from v.sat_history") == ["A 03-01", "A 03-02"]


def test_a_hub_keeps_the_keys_of_a_purged_or_former_source_and_lets_them_move_earlier(workdir, local):
    loads = """
        crm: {stage: {csv: "in/{dt}/crm.csv", columns: {id: string}}}
        web: {stage: {csv: "in/{dt}/web.csv", columns: {id: string}}}
        hub: {hub: {key: [id], sources: [%s]}}
    """
    keys = "select id, load_ts, record_source from v.hub where id is not null"
    define(workdir, loads % "crm, web")
    deliver(workdir, TWO, crm="id / both / crm", web="id / both / web / early")
    local.run(dt=TWO)
    local.rows("delete from v.web")
    deliver(workdir, ONE, crm="id / early")
    deliver(workdir, THREE, crm="id / web / typo")
    for day in (ONE, THREE):
        local.run(dt=day, only=["crm"])
    take(local, TWO, "hub")
    kept = ["both 03-02 crm", "crm 03-02 crm", "early 03-01 crm", "web 03-02 web"]
    assert texts(local, keys) == sorted([*kept, "typo 03-03 crm"])

    deliver(workdir, TWO, crm="id / crm")  # Whether `web` had the key `both` can no longer be told.
    assert_errors(local.attempt(dt=TWO, only=["crm", "hub"]), hub="has taken the delivery 2026-03-02")
    deliver(workdir, TWO, crm="id / both / crm / more")
    local.run(dt=TWO, only=["crm"])
    define(workdir, loads % "crm")
    deliver(workdir, THREE, crm="id / web")
    local.run(dt=THREE, only=["crm", "hub"])
    assert texts(local, keys) == sorted([*kept, "more 03-02 crm"])


def test_a_faulty_delivery_is_not_passed_over_by_the_next_day(workdir, local):
    define(workdir, LOADS % "")
    stage(workdir, local, ONE, "id,v / 1,A / 1,B")
    stage(workdir, local, TWO, "id,v / 2,A")
    failure = local.fails(dt=TWO, only=["sat"])
    error = failure.error
    assert failure.stage == "transform"
    assert "different rows for the key (1) in the delivery of 2026-03-01" in error
    assert "This run also had to take 2026-03-01" in error


def test_a_new_column_gets_its_history_once_every_later_delivery_has_it(workdir, local):
    versions = "select mail, valid_from from v.sat_history"
    define(workdir, LOADS % "")
    for day in (ONE, TWO):
        stage(workdir, local, day, "id,v,mail / 1,A,a@x")
    define(workdir, LOADS % ", mail: string")
    stage(workdir, local, THREE, "id,v,mail / 1,A,a@x")
    [warning] = stage(workdir, local, ONE, "id,v,mail / 1,A,a@x")
    assert "the delivery 2026-03-02 was staged without `mail`" in warning
    take(local, ONE)
    assert texts(local, versions) == ["- 03-01", "a@x 03-03"]
    assert not stage(workdir, local, TWO, "id,v,mail / 1,A,a@x")
    take(local, TWO)
    assert texts(local, versions) == ["a@x 03-01"]


def test_a_new_expression_for_a_key_is_refused_and_so_is_what_was_staged_with_it(workdir, local):
    loads = LOADS.replace("{id: string,", '{no: string, id: {type: string, sql: "%s"},')
    define(workdir, loads % ("trim(no)", ""))
    stage(workdir, local, ONE, "no,v / 7,A")
    take(local, ONE, "hub")
    define(workdir, loads % ("lpad(no, 3, '0')", ""))
    deliver(workdir, TWO, a="no,v / 7,B")
    refusal = "the key `id` of `stg` was `trim(no)`, and the metadata now says `lpad(no, 3, '0')`"
    assert_errors(local.attempt(dt=TWO, only=["stg", "hub"]), hub=refusal)

    define(workdir, loads % ("TRIM( `No` ) -- as before", ""))
    assert "stored the delivery 2026-03-02 when its key `id` was `lpad" in local.fails(dt=THREE, only=["hub"]).error
    local.run(dt=TWO, only=["stg", "hub"])
    assert texts(local, "select id from v.hub") == ["-", "7"]


def test_a_stage_that_died_before_its_quarantine_was_stored_deletes_nothing(workdir, local):
    define(
        workdir,
        """
        stg: {stage: {csv: "in/{dt}/a.csv", bad_rows: quarantine, key: [id], columns: {id: string, n: int}}}
        del: {deletes: {source: stg, max_shrink: 100%}}
        """,
    )
    stage(workdir, local, ONE, "id,n / kept,1 / broken,1 / gone,1")
    deliver(workdir, TWO, a="id,n / kept,1 / broken,x")
    with dying(after=3):  # The log, the rows that wait for the quarantine, and the slice.
        assert errors(local.attempt(dt=TWO, only=["stg"]))
    assert texts(local, "select count(*) as n from v.stg") == ["4"]
    [warning] = take(local, THREE, "del")
    assert "nothing counts as deleted in the delivery 2026-03-02: the run that staged it died" in warning
    assert texts(local, "select id from v.del where is_deleted") == []
    local.run(dt=TWO)
    assert texts(local, "select id from v.del where is_deleted") == ["gone"]
    tables = sorted(folder.name for folder in workdir.path.glob(".warehouse/tables/v/*"))
    assert tables == ["del", "stg", "stg_delivery_log", "stg_quarantine"]


def test_stages_that_share_a_record_source_do_not_stand_in_for_each_other(workdir, local):
    define(
        workdir,
        """
        north: {stage: {csv: "in/{dt}/north.csv", record_source: crm, columns: {id: string}}}
        south: {stage: {csv: "in/{dt}/south.csv", record_source: crm, columns: {id: string}}}
        hub: {hub: {key: [id], sources: [north, south]}}
        """,
    )
    deliver(workdir, ONE, north="id / n", south="id / s")
    local.run(dt=ONE)
    local.rows("delete from v.south")
    deliver(workdir, ONE, north="id / n / more")
    local.run(dt=ONE, only=["north", "hub"])
    assert texts(local, "select id from v.hub where id is not null") == ["more", "n", "s"]
