import json

import pytest

from generator import runtime as genrun

pytestmark = pytest.mark.engine

ORDERS = """select * from values
    (1, 'open', 9, '9', date'2026-01-01'),
    (2, 'Open', 10, '10', date'2025-12-31'),
    (2, null, -1, 'x', null),
    (null, 'it\\'s', null, null, null) t(id, status, amount, text, day)"""


@pytest.mark.on_spark
def test_each_rule_counts_its_violations(notebook, capsys):
    rules = [
        ({"columns": {"ID": "integer", "status": "string"}}, 0),
        ({"columns": {"id": "bigint", "gone": "date"}}, 2),
        ({"not_null": ["id", "status"]}, 2),
        ({"unique": ["id"]}, 1),
        ({"unique": ["id", "status"]}, 0),
        ({"range": {"column": "amount", "min": "0", "max": "9"}}, 2),
        ({"range": {"column": "amount", "min": "9.5"}}, 2),
        ({"range": {"column": "text", "min": "9"}}, 1),
        ({"range": {"column": "day", "min": "2026-01-01"}}, 1),
        ({"allowed": {"column": "status", "values": ["open", "it's"]}}, 1),
        ({"allowed": {"column": "amount", "values": ["9", "10"]}}, 1),
        ({"pattern": {"column": "text", "regex": r"^\d+$"}}, 1),
        ({"row_count": {"min": 4, "max": 4}}, 0),
        ({"row_count": {"max": 0}}, 1),
        ({"condition": "day < :dt -- not in the future"}, 2),
    ]
    with notebook(table="marts.orders") as run:
        for rule, _ in rules:
            run.expect("marts.orders", on_violation="warn", **rule)
        run.write(run.transform(ORDERS))
    found = {result["rule"]: result["violations"] for result in notebook.records[0].expectations}
    wanted = {f"{name} {json.dumps(setting)}": count for rule, count in rules[:-1] for name, setting in rule.items()}
    assert found == wanted | {"condition day < '2026-03-01' -- not in the future": 2}
    assert notebook.rows("select count(*) from marts.orders") == [(4,)]
    assert "`id` is int, `gone` is missing" in capsys.readouterr().err


def test_a_failing_rule_leaves_nothing_written(notebook):
    with pytest.raises(genrun.ExpectationFailed) as failed, notebook(table="marts.orders") as run:
        run.expect("marts.orders", not_null=["status"], on_violation="quarantine")
        run.expect("Marts.Orders", not_null=["id"])
        run.expect("marts.orders", row_count={"min": 4})
        run.write(run.transform(ORDERS))
    assert str(failed.value) == 'marts.orders breaks not_null ["id"]: 1 row; row_count {"min": 4}: 3 rows'
    assert notebook.records[0].failed_stage == "expectations"
    assert not any(map(notebook.spark.catalog.tableExists, ["marts.orders", "marts.orders_quarantine"]))


@pytest.mark.on_spark
def test_quarantine_sets_rows_aside_once_however_often_it_runs(notebook):
    with notebook(table="staging.orders") as run:
        run.write(run.transform(ORDERS))
    for _ in range(2):
        with notebook(table="marts.orders") as run:
            run.expect("staging.orders", not_null=["id"], on_violation="quarantine")
            run.expect("marts.orders", unique=["id"], on_violation="quarantine")
            run.read("staging.orders")
            run.write(run.transform("select id, amount from {staging.orders}"))
    assert notebook.rows("select * from marts.orders") == [(1, 9)]
    assert notebook.rows("select source, rules, data, dt from marts.orders_quarantine") == [
        ("marts.orders", 'unique ["id"]', '{"id":2,"amount":-1}', "2026-03-01"),
        ("marts.orders", 'unique ["id"]', '{"id":2,"amount":10}', "2026-03-01"),
        ("staging.orders", 'not_null ["id"]', '{"status":"it\'s"}', "2026-03-01"),
    ]


def test_a_rerun_with_good_rows_empties_the_quarantine(notebook):
    for query, aside in [("select cast(null as bigint) as n", 1), ("select count(*) as n from range(3)", 0)]:
        with notebook(table="marts.orders") as run:
            run.expect("marts.orders", not_null=["n"], on_violation="quarantine")
            run.write(run.transform(query))
        assert notebook.rows("select count(*) from marts.orders_quarantine") == [(aside,)]


@pytest.mark.on_spark
def test_a_quarantined_row_reads_the_same_on_every_engine(notebook):
    with notebook(table="marts.orders") as run:
        run.expect("marts.orders", condition="id > 0", on_violation="quarantine")
        run.write(run.transform("select id, -1.50 as n, timestamp'2026-03-01 14:00:00' as t from range(1)"))
    assert notebook.rows("select data from marts.orders_quarantine") == [
        ('{"id":0,"n":"-1.50","t":"2026-03-01 14:00:00"}',)
    ]


def test_a_rule_on_what_a_script_wrote_is_still_checked(notebook):
    with pytest.raises(genrun.ExpectationFailed), notebook(table="marts.orders") as run:
        run.expect("marts.orders", not_null=["id"])
        run.execute(f"create table orders as {ORDERS}")
    assert notebook.records[0].failed_stage == "expectations"


@pytest.mark.parametrize(
    ("rule", "message"),
    [
        ({"not_null": ["nope"]}, "there is no column `nope`, only id"),
        ({"nonull": ["id"]}, "`nonull` is not a rule"),
        ({"not_null": ["id"], "unique": ["id"]}, "exactly one rule"),
        ({"not_null": ["id"], "on_violation": "drop"}, "choose from fail, warn, quarantine"),
        ({"row_count": {"min": 1}, "on_violation": "quarantine"}, "no rows to quarantine"),
        ({"not_null": ["id"], "on_violation": "quarantine"}, "a view stores no rows"),
    ],
)
def test_a_rule_that_cannot_be_checked_is_an_error(notebook, rule, message):
    with pytest.raises(genrun.RunError, match=message), notebook(table="marts.orders") as run:
        run.expect("marts.orders", **rule)
        run.write_view("select 1 as id")
