"""A row that was set aside is still in its source, so it is no delete."""

import pytest

from tests.loads.vault.warehouses import assert_errors, define, deliver, texts

LOADS = """
    stg:
      stage:
        csv: "in/{dt}/a.csv"
        time_zone: Europe/Berlin
        bad_rows: quarantine
        key: [größe, at]
        columns: {größe: int, at: timestamp, n: int}
      expect: [{row_count: {min: 1}}]
    del: {deletes: {source: stg, max_shrink: 100%, incomplete: [2026-03-04]}}
"""
#: The clocks go back in between, so both are half past two.
SUMMER, WINTER = "1,2026-10-25T02:30:00+02:00", "1,2026-10-25T02:30:00+01:00"
NOON = "2026-01-01 12:00:00"


@pytest.mark.on_spark
def test_no_key_is_deleted_on_a_guess(workdir, local):
    define(workdir, LOADS)
    days = {
        "2026-03-01": f"{SUMMER},1 / {WINTER},1 / 2,{NOON},1 / 3,{NOON},1 / 4,{NOON},1",
        "2026-03-02": f"{SUMMER},x / {WINTER},x / 2,{NOON},1 / 3,{NOON},x",
        "2026-03-03": f"{SUMMER},1 / 2,{NOON},1 / 3x,{NOON},1",
        "2026-03-04": f"5,{NOON},1",
        "2026-03-05": f"2,{NOON},1 / 3,{NOON},1",
    }
    for day, rows in days.items():
        deliver(workdir, day, a=f"größe,at,n / {rows}")
        local.run(dt=day, only=["stg"])
    [warning] = local.run(dt=day, only=["del"]).loads["del"].warnings
    assert "nothing counts as deleted in the delivery 2026-03-03: the key of a quarantined row cannot" in warning
    assert texts(local, "select `größe`, at, load_ts from v.del where is_deleted or load_ts > '2026-03-01'") == [
        "1 10-25 00:30:00 03-05",
        "1 10-25 01:30:00 03-05",
        "4 01-01 11:00:00 03-02",
        "5 01-01 11:00:00 03-04",
        "5 01-01 11:00:00 03-05",
    ]


@pytest.mark.engine
def test_rows_that_are_set_aside_from_an_input_are_no_deletes(workdir, local, spark):
    define(
        workdir,
        """
        stg:
          stage: {query: "select no as id, n from raw.a where day = :dt", key: [id], columns: {id: int, n: int}}
          expect: [{input: raw.a, condition: "n > 0 or day <> :dt", on_violation: quarantine}]
        del: {deletes: {source: stg, max_shrink: 100%}}
        picky: {deletes: {source: stg}, expect: [{input: stg, condition: n < 5, on_violation: quarantine}]}
        """,
    )
    rows = "(1, 1, 1), (1, 2, 1), (1, 3, 1), (2, 1, 1), (2, 2, 0), (3, 1, 1), (3, 2, 5)"
    spark.sql("create schema raw")
    days = f"select '2026-03-0' || day as day, no, n from values {rows} t(day, no, n)"
    spark.sql(f"create table raw.a using delta as {days}").collect()
    for day in ("2026-03-01", "2026-03-02"):
        local.run(dt=day, only=["stg"])
    result = local.attempt(dt="2026-03-03")
    assert_errors(result, picky="the rows that this load sets aside from v.stg would count as deleted")
    assert "nothing counts as deleted in the delivery 2026-03-02" in result.loads["del"].warnings[0]
    assert texts(local, "select id, load_ts from v.del where is_deleted") == ["3 03-03"]


@pytest.mark.engine
def test_no_key_is_deleted_while_what_it_is_made_of_is_unknown_or_gone_from_the_quarantine(workdir, local):
    define(
        workdir,
        """
        stg:
          stage:
            csv: "in/{dt}/a.csv"
            bad_rows: quarantine
            key: [id]
            columns: {no: int, n: int, id: {type: string, sql: "'K' || no"}}
        del: {deletes: {source: stg, max_shrink: 100%}}
        """,
    )
    for day, rows in {"2026-03-01": "1,1 / 2,1", "2026-03-02": "1,1 / 2x,1", "2026-03-03": "1,1 / 2,x"}.items():
        deliver(workdir, day, a=f"no,n / {rows}")
        local.run(dt=day, only=["stg"])
    local.rows(f"delete from v.stg_quarantine where dt = '{day}'")
    unknown, gone = local.run(dt=day, only=["del"]).loads["del"].warnings
    assert "2026-03-02: the key of a quarantined row" in unknown and "2026-03-03: rows of it are gone" in gone
    assert texts(local, "select id, is_deleted from v.del") == ["K1 False", "K2 False"]
