import pytest

from generator.sql.editable import Statement


@pytest.mark.parametrize(
    ("text", "tables", "target"),
    [
        ("select * from a.b x, c join `d e`.f using (id) where x in (select 1 from g)", "a.b c d e.f g", None),
        ("select 'from a', `from` /* from b */ from c -- from d", "c", None),
        ("select extract(day from x), trim(both 'a' from y), a is distinct from b from t order by a, b", "t", None),
        ("with a as (select 1), b (x) as (select * from a) select * from b, (c join d)", "c d", None),
        ("select * from t lateral view explode(x) e as a, b", "t", None),
        ("with a as (select * from b) insert into table c select * from a", "b c", "c"),
        ("insert overwrite a select * from a", "a a", "a"),
        ("merge into a t using b s on true when matched then update set x = 1, y = 2", "a b", "a"),
        ("create table if not exists a (x int, y int) using delta", "a", "a"),
        ("create or replace table a as with a as (select 1) select * from a", "a", "a"),
        ("delete from a where exists (select 1 from b);", "a b", "a"),
        ("describe extended identifier('a.' || 'b')", "a.b", None),
        ("select * from values (1.5, a.b), (30.50, c.d), (e.f) v(x, y), g, values 1.5, 2.5", "g", None),
        ("restore a to version as of 1", "a", "a"),
        ("from a |> join table_changes('b.' || 'c', 0) using (id) |> union all table d", "a b.c d", None),
        ("select r'\\' from a /* /* from b */ from c */", "a", None),
        ("", "", None),
    ],
)
def test_tables_are_found_where_tables_stand(text, tables, target):
    statement = Statement(text)
    assert " ".join(".".join(mention.parts) for mention in statement.tables) == tables
    assert (statement.target and ".".join(statement.target.parts)) == target
