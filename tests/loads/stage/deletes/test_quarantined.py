"""A row that was set aside is still in its source, so it is no delete."""

import pytest

from tests.loads.vault.warehouses import assert_refused, define, deliver, texts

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
    assert "nothing counts as deleted in the delivery 2026-03-03: a quarantined row has a key that" in warning
    assert texts(local, "select `größe`, at, load_ts from v.del where is_deleted or load_ts > '2026-03-01'") == [
        "1 10-25 00:30:00 03-05",
        "1 10-25 01:30:00 03-05",
        "4 01-01 11:00:00 03-02",
        "5 01-01 11:00:00 03-04",
        "5 01-01 11:00:00 03-05",
    ]


@pytest.mark.parametrize(
    ("stage", "deletes", "text"),
    [
        ("{input: raw.a, not_null: n, on_violation: quarantine}", "", "`stg` quarantines rows of an input"),
        ("", "{input: stg, not_null: n, on_violation: quarantine}", "the rows that this sets aside would count as"),
    ],
)
def test_rows_that_are_set_aside_out_of_its_sight_are_refused(workdir, stage, deletes, text):
    loads = f"""
        stg: {{stage: {{table: raw.a, key: [id], columns: {{id: int, n: int}}}}, expect: [{stage}]}}
        del: {{deletes: {{source: stg}}, expect: [{deletes}]}}
    """
    assert_refused(workdir, loads, 3, text)
