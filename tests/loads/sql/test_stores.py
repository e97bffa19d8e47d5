"""The generated notebooks of `sql` and `python` loads, run."""

import pytest

pytestmark = pytest.mark.on_spark


def test_each_store_keeps_what_it_should_and_can_run_twice(workdir, local):
    workdir.write(
        {
            "project.yml": """
                project: shop
                parameters: {who: "it's"}
                targets: {dev: {schema_prefix: me_}}
                loads:
                  viewed: {store: view}
                  sliced: {store: slice}
                  merged: {store: merge, key: id}
                  scored: {depends_on: today, constants: {factor: "2"}}
            """,
            "staging/today.sql": "select day(date(:dt)) as id, :dt as day, :who as who union all select 0, :dt, :who",
            "marts/viewed.sql": "select id from staging.today",
            "marts/sliced.sql": "select count(*) as n from viewed",
            "marts/merged.sql": "select id, day from staging.today",
            "marts/script.sql": """
                create table if not exists log (day string, note string) using delta;
                delete from log where day = :dt;
                insert into log select :dt as day, 'a;b' as note;
            """,
            "marts/scored.py": """
                def load(run):
                    return run.read("staging.today").selectExpr(f"id * {run.parameters['factor']} as score")
            """,
        }
    )
    for dt in ("2026-03-01", "2026-03-02", "2026-03-02"):
        local.run(dt=dt)
    assert local.rows("select id, who from me_staging.today order by id") == [(0, "it's"), (2, "it's")]
    assert local.rows("select id from me_marts.viewed order by id") == [(0,), (2,)]
    assert local.rows("select dt, n from me_marts.sliced order by dt") == [("2026-03-01", 2), ("2026-03-02", 2)]
    assert local.rows("select id, day from me_marts.merged order by id") == [
        (0, "2026-03-02"),
        (1, "2026-03-01"),
        (2, "2026-03-02"),
    ]
    assert local.rows("select * from me_marts.log order by day") == [("2026-03-01", "a;b"), ("2026-03-02", "a;b")]
    assert local.rows("select score from me_marts.scored order by score") == [(0,), (4,)]


def test_awkward_sql_keeps_its_meaning(workdir, local):
    cell = "first  \n# COMMAND ----------\n  # MAGIC last"
    workdir.write(
        {
            "project.yml": "project: shop",
            "b/quotes.sql": "select '\"\"\"' as a, '\\\\d\\\\' as b, '{b.cell} :dt' as c, '$' || '{x}' as d -- \"",
            "b/cell.sql": f"select '{cell}' as a".encode(),
        }
    )
    local.run()
    assert local.rows("select * from b.quotes") == [('"""', "\\d\\", "{b.cell} :dt", "${x}")]
    assert local.rows("select * from b.cell") == [(cell,)]
    assert b"# COMMAND" not in workdir.files()["notebooks/b/cell.py"]


def test_a_query_sees_only_the_rows_that_passed(workdir, local):
    workdir.write(
        {
            "project.yml": """
                project: shop
                loads:
                  total: {expect: [{input: orders, range: {column: amount, min: 0}, on_violation: quarantine}]}
            """,
            "b/orders.sql": "select * from values (5), (-100), (7) as t(amount)",
            "b/total.sql": "select sum(orders.amount) as total from orders",
        }
    )
    local.run()
    assert local.rows("select total from b.total") == [(12,)]
