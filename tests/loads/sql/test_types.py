"""A merge or a slice keeps each value exactly, whatever types its table got from the first run."""

import pytest

from tests.loads.vault.warehouses import assert_errors, define, texts


def loads(**queries):
    """Each name starts with its store."""
    lines = []
    for name, query in queries.items():
        store = "merge, key: [id]" if name.startswith("merge") else "slice"
        lines.append(f'{name}: {{store: {store}, sql: "select {query}"}}')
    return "\n".join(lines)


@pytest.mark.on_spark
def test_columns_are_widened_and_added_in_place(workdir, local):
    before = "1 as id, cast(10 as decimal(17,0)) as cost, 0 as discount, array(named_struct('n', 1)) as parts"
    after = "3000000000 as id, cast(10.75 as decimal(17,2)) as cost, 0.15 as discount"
    after += ", array(named_struct('n', 1.5)) as parts"
    # Each of these needs a feature of Delta that the table lacks.
    after += ", named_struct('zip code', 'N1') as address, timestamp_ntz'2026-03-02 12:30:00' as seen"
    define(workdir, loads(merged=before, sliced="1 as n, 1 as f"))
    local.run()
    define(workdir, loads(merged=after, sliced="1.5D as n, 0.5F as f, 'x' as `new one`"))
    local.run(dt="2026-03-02")
    assert texts(local, "select id, cost, discount, parts[0].n as n from v.merged") == [
        "1 10.00 0.00 1.0",
        "3000000000 10.75 0.15 1.5",
    ]
    added = "select address.`zip code` as zip, minute(seen) as seen from v.merged where id > 1"
    assert texts(local, added) == ["N1 30"]
    assert texts(local, "select n, f, `new one` from v.sliced") == ["1.0 1.0 -", "1.5 0.5 x"]


@pytest.mark.engine
def test_where_no_type_holds_both_each_value_must_be_exact(workdir, local):
    first = "1 as id, 1L as n, date'2026-03-01' as day, 'a' as text"
    names = ["merge_exact", "merge_half", "slice_noon", "merge_keys", "slice_postcode", "merge_broken", "slice_broken"]
    define(workdir, loads(**dict.fromkeys(names, first), slice_struct="named_struct('a', 1, 'b', 2) as s"))
    local.run()
    define(
        workdir,
        loads(
            merge_exact="'1' as id, 2D as n, timestamp_ntz'2026-03-02 00:00:00' as day, 1e7D as text",
            slice_postcode="'01067' as n",
            merge_broken="3000000000 as id, cast(concat('x', id) as bigint) as n from range(1)",
            merge_half="3000000000 as id, 2.5D as n, 1 as extra",
            slice_broken="cast(concat('x', id) as bigint) as extra from range(1)",
            slice_noon="timestamp'2026-03-02 12:00:00' as day",
            merge_keys="explode(array('7', '7.0')) as id",
            slice_struct="named_struct('b', 2, 'a', 1) as s",
        ),
    )
    assert_errors(
        local.attempt(dt="2026-03-02"),
        merge_half='stores `n` as bigint, and the rows have double, of which "2.5" would not be kept exactly',
        slice_noon='stores `day` as date, and the rows have timestamp, of which "2026-03-02 12:00:00"',
        slice_postcode='the rows have string, of which "01067" would not be kept exactly',
        merge_broken="x0",
        slice_broken="x0",
        merge_keys="2 rows have the key id = 7",
        slice_struct="stores `s` as struct<`a`:int,`b`:int>",
    )
    assert texts(local, "select * from v.merge_exact") == ["1 2 03-02 1.0E7"]
    for failed in ("merge_half", "merge_broken", "slice_broken"):
        columns = [row[:2] for row in local.rows(f"describe v.{failed}") if row[0] != "dt"]
        assert columns == [("id", "int"), ("n", "bigint"), ("day", "date"), ("text", "string")]


@pytest.mark.engine
def test_a_column_that_is_no_longer_given_is_warned_of(workdir, local):
    define(workdir, loads(merged="1 as id, 'Ann' as name"))
    assert not local.run().loads["merged"].warnings
    define(workdir, loads(merged="1 as id, 'Anne' as full_name"))
    [warning] = local.run().loads["merged"].warnings
    assert "v.merged has the column `name`, which the load no longer gives" in warning
    assert texts(local, "select * from v.merged") == ["1 Ann Anne"]


@pytest.mark.engine
def test_a_column_that_is_not_there_cannot_be_widened(local):
    local.rows("create schema v")
    local.rows("create table v.t (a int) using delta tblproperties ('delta.enableTypeWidening' = 'true')")
    with pytest.raises(Exception, match="nothing"):
        local.rows("alter table v.t alter column nothing type bigint")
