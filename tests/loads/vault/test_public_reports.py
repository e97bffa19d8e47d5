"""Wrong data that other Data Vault tools were publicly reported to store. Each key is one report's case.

The columns named `order`, `no`, `from` and `select` are AutomateDV 23 and datavault4dbt 405.
AutomateDV is github.com/Datavault-UK/automate-dv, datavault4dbt is ScalefreeCOM's, diepvries is PicnicSupermarket's.
"""

import pytest

from tests.loads.vault.warehouses import assert_errors, define, deliver, texts

pytestmark = pytest.mark.engine

LOADS = """
    stg:
      stage:
        csv: "in/{dt:%H}/a.csv"
        delivery: increment
        sequence: seq
        columns:
          id: string
          seq: bigint
          order: string
          no: string
          größe: string
          at: string
          instant:
            type: timestamp
            sql: case when at rlike '^[0-9]+$' then timestamp_seconds(cast(at as bigint)) else cast(at as timestamp) end
    stg_phone:
      stage: {csv: "in/{dt:%H}/b.csv", delivery: increment, columns: {id: string, from: string, select: string}}
    hub: {hub: {key: [id], sources: [stg, stg_phone]}}
    hub_no: {hub: {key: [no], sources: [stg]}}
    lnk: {link: {hubs: [hub, hub_no], sources: [stg]}}
    sat: {satellite: {parent: hub, source: stg, columns: [order, größe, instant]}}
    eff: {satellite: {parent: lnk, source: stg, driving_key: hub}}
    phones: {satellite: {parent: hub, source: stg_phone, multi_active: [from], whole_groups: true}}
    pit: {pit: {parent: hub, satellites: [sat, phones]}}
"""
TIMES = ("2026-03-01T00:00:00", "2026-03-01T09:00:00", "2026-03-01T18:00:00")
#: For each key: its rows in the three deliveries, and the values of `order` that the satellite must hold.
VERSIONS = {
    "automatedv-221-exact-duplicates": (["1,A 1,A", "", ""], "A"),
    "automatedv-207-rerun": (["1,A", "1,B", ""], "A B"),
    "automatedv-233-tied-load-times": (["3,C 1,A 2,B", "", ""], "A B C"),
    "automatedv-253-wrong-latest-row": (["1,A 2,B", "1,B 2,C", ""], "A B C"),
    "datavault4dbt-122-false-change": (["1,A", "1,A", "1,A"], "A"),
    "datavault4dbt-481-missed-return": (["1,A", "1,B 2,A", ""], "A B A"),
    "datavault4dbt-109-alvi": (["1,A", "", ""], "A"),
    "datavault4dbt-109-ali": (["1,B", "", ""], "B"),
    "datavault4dbt-471-case": (["1,bob", "", ""], "bob Bob"),  # and once in upper case, below
    "datavault4dbt-479-delimiters": (["1,,,a|order=b", "1,b,,a", ""], "None b"),
    "automatedv-5-to-null": (["1,x", "1,", ""], "x None"),
    "datavault4dbt-107-a-nanosecond-apart": (["1772323200000000001,A 1772323200000000002,B", "", ""], "A B"),
    "diepvries-17-format-of-an-instant": (["1,A,,,1772366400", "1,A,,,2026-03-01T13:00:00+01:00", ""], "A"),
    "diepvries-14-arbitrary-winner": (["1,closed 0,open", "", ""], "open closed"),
    "automatedv-115-overlap": (["1,A,X", "1,A,Y", "1,A,X"], "A"),
    "automatedv-179-repeated-relationship": (["1,A,X 2,A,X", "", "1,A,"], "A"),
}
MORE = (" ,1,null key / ,1,null key", "DATAVAULT4DBT-471-CASE ,1,Bob", "")
PHONES = ("moved,home,1 / grown,home,1 / back,a,1", "moved,work,1 / grown,home,1 / grown,fax, / back,b,1", "back,a,1")


def padded(row):
    return row + "," * (5 - row.count(","))


def test_the_reported_cases_give_the_right_rows(workdir, local):
    define(workdir, LOADS, "workflows: {often: {grain: instant}}")
    for number, time in enumerate(TIMES):
        rows = [f"{key},{row}" for key, (given, _) in VERSIONS.items() for row in given[number].split()]
        lines = " / ".join(padded(row) for row in [*rows, *MORE[number].split(" / ")])
        deliver(workdir, time[11:13], a=f"id,seq,order,no,Größe,at / {lines}", b=f"id,from,select / {PHONES[number]}")
    vault = ["stg", "stg_phone", "hub", "hub_no", "lnk", "sat", "eff", "phones"]
    local.run("often", dt=TIMES[0], only=vault)
    local.run("often", dt=TIMES[1], only=vault)
    local.run("often", dt=TIMES[2])
    local.run("often", dt=TIMES[0], only=["stg", "sat", "eff"])

    stored, bounds = {}, {}
    history = "select id, `order`, valid_from, valid_to from v.sat_history join v.hub using (hk_hub)"
    for key, value, *span in local.rows(f"{history} order by valid_from, load_seq"):
        stored[key] = f"{stored.get(key, '')} {value}".strip()
        bounds.setdefault(key, []).extend(span)
    assert stored == {key: values for key, (_, values) in VERSIONS.items()}
    for key, times in bounds.items():  # datavault4dbt 107: each version ends where the next starts.
        assert times == sorted(times) and times[1:-1:2] == times[2::2], key
    assert texts(local, "select `order` from v.sat_current join v.hub using (hk_hub) where id like '%winner'") == [
        "closed"
    ]
    # AutomateDV 5: a null key makes no row, so the ghost is the only one without a key.
    assert texts(local, "select record_source from v.hub where coalesce(trim(id), '') = ''") == ["SYSTEM"]
    relationships = """
        select substr(id, 12, 3) as report, `no`, valid_from, valid_to
        from v.eff_history join v.hub using (hk_hub) join v.lnk using (hk_lnk) join v.hub_no using (hk_no)
    """
    assert texts(local, relationships) == [
        "115 X 03-01 03-01 09:00:00",
        "115 X 03-01 18:00:00 9999-12-31",
        "115 Y 03-01 09:00:00 03-01 18:00:00",
        "179 X 03-01 03-01 18:00:00",
    ]
    # datavault4dbt 97 and 486
    assert texts(
        local, "select id, hour(valid_from) as h, `from`, `select` from v.phones_history join v.hub using (hk_hub)"
    ) == [
        *("back 0 a 1", "back 18 a 1", "back 9 b 1"),
        *("grown 0 home 1", "grown 9 fax -", "grown 9 home 1"),
        *("moved 0 home 1", "moved 9 work 1"),
    ]
    # AutomateDV 196: an inner join to the ghost keeps a key that the satellite lacks.
    lacking = """
        select distinct id, s.record_source, s.`order` from v.pit p join v.hub h using (hk_hub)
        join v.sat s on s.hk_hub = p.sat_hk and s.load_ts = p.sat_load_ts where id = 'moved'
    """
    assert texts(local, lacking) == ["moved SYSTEM -"]


def test_different_rows_that_nothing_orders_fail(workdir, local):
    """AutomateDV 233 and diepvries 14, without a sequence."""
    define(
        workdir,
        """
        stg: {stage: {csv: "in/{dt}/a.csv", columns: {id: string, kind: string, state: string}}}
        hub: {hub: {key: [id], sources: [stg]}}
        sat: {satellite: {parent: hub, source: stg}}
        many: {satellite: {parent: hub, source: stg, multi_active: [kind]}}
        lnk: {link: {hubs: [hub], columns: [state], sources: [stg]}}
        """,
    )
    deliver(workdir, "2026-03-01", a="id,kind,state / fine,a,open / tied,a,open / tied,a,closed")
    assert_errors(
        local.attempt(),
        sat="stg has different rows for the key (tied) in the delivery of 2026-03-01",
        many="stg has different rows with (a) for the key (tied)",
        lnk="stg has different rows for one key of this link",
    )
    assert local.rows("select * from v.sat") == []
