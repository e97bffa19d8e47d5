from pathlib import Path

import pytest

from generator.compiler import compile_bundle

PROJECT = {"project.yml": "project: shop\nexternal: [raw.*, shop.legacy.*]"} | dict.fromkeys(
    ("staging/a.sql", "staging/B-2.sql", "marts/near.sql"), "select 1 as id"
)


def needs(workdir, sql, settings="{}"):
    workdir.write(PROJECT | {"marts/it.sql": sql, "settings.yml": f"loads: {{it: {settings}}}"})
    return set(compile_bundle(Path("metadata")).warehouse.loads["it"].needs)


@pytest.mark.parametrize(
    ("sql", "expected"),
    [
        ("select * from staging.a", {"a"}),
        ("SELECT * FROM `Staging`.`b-2` AS a JOIN NEAR USING (id);", {"B-2", "near"}),
        ("select (select max(id) from near) where exists (select 1 from staging.a)", {"a", "near"}),
        ("with near as (select * from staging.a) select * from near", {"a"}),
        ("with near as (select * from near) select * from near", {"near"}),
        ("with x as (select * from near), near as (select 1) select * from x", {"near"}),
        ("with recursive near as (select 1 n union all select n + 1 from near where n < 3) select * from near", set()),
        ("select * from (with near as (select 1) select * from near) x, near", {"near"}),
        ("with a as (select 1) select * from staging.a", {"a"}),
        ("select 'from staging.a' /* from near */ -- from near", set()),
        ("select * from marts.it union all select * from staging.a", {"a"}),
        ("select * from raw.events, other.staging.a, shop.legacy.t, delta.`/a/b`, range(3)", set()),
        ("select * from table_changes('staging.a', 1), identifier('marts.near')", {"a", "near"}),
        ("select id::int, body:price, :dt from staging.a lateral view explode(items) t as item", {"a"}),
        ("select * from staging.a qualify row_number() over (order by id) = 1", {"a"}),
        ("create temp view near as select * from staging.a; insert into it select * from near", {"a"}),
        ("merge into it t using staging.a s on t.id = s.id when matched then delete", {"a"}),
        ("delete from it where id in (select id from near); optimize staging.a zorder by (id)", {"a", "near"}),
        ("create table if not exists it like staging.a", {"a"}),
    ],
)
def test_edges_come_from_the_sql(workdir, sql, expected):
    assert needs(workdir, sql) == expected


def test_depends_on_adds_to_them(workdir):
    assert needs(workdir, "select * from near", "{depends_on: [a]}") == {"a", "near"}


def test_sql_can_opt_out(workdir):
    assert needs(workdir, "from staging.a |> novel syntax near", "{infer: false, depends_on: [a]}") == {"a"}


def test_a_reader_waits_for_the_script_that_writes_the_table(workdir):
    workdir.write({"staging/script.sql": "create table if not exists made (id int); insert into made values (1)"})
    assert needs(workdir, "select * from staging.made") == {"script"}


def test_a_table_follows_its_batch_and_its_load(workdir):
    workdir.write({"more.yml": "batches: {staging: {schema: bronze}}\nloads: {near: {table: gold.far}}"})
    assert needs(workdir, "select * from bronze.a, gold.far") == {"a", "near"}
