"""The filter by which generated loads pick their deliveries, which local runs rewrite for Sail."""

import pytest

from generator.runtime.handwritten import fill
from generator.templating import Templates

pytestmark = pytest.mark.engine

DELIVERED = Templates({"filter": '{% import "loads/vault.sql.j2" as vault %}{{ vault.delivered() }}'}).render("filter")
TIMES = ["02-28 23:59:59.999999", "03-01 00:00:00", "03-01 00:00:00.000001", "03-02 00:00:00", "03-02 00:00:00.000001"]


@pytest.fixture
def picking(spark):
    """The query for the deliveries from the first of March to a given time. A row's id is its place in TIMES."""
    rows = ", ".join(f"({number}, cast('2026-{time}' as timestamp))" for number, time in enumerate(TIMES))
    for statement in ("create schema s", f"create table s.t as select * from values {rows} v(id, load_ts)"):
        spark.sql(statement).collect()
    query = f"SELECT DISTINCT id, load_ts FROM s.t WHERE {DELIVERED} AND id >= 0"
    return lambda until: fill(query, {"dt": "2026-03-01", "gen_until": until}, str.split)


def test_both_ends_count_and_nothing_beyond_them(spark, picking):
    assert [row.id for row in spark.sql(picking("2026-03-01T00:00:00")).collect()] == [1]
    assert sorted(row.id for row in spark.sql(picking("2026-03-02T00:00:00")).collect()) == [1, 2, 3]


def test_one_delivery_is_grouped_by_hashing_and_filtered_in_the_scan(engine, spark, picking):
    plan = spark.sql(f"EXPLAIN {picking('2026-03-01T00:00:00')}").collect()[0][0]
    assert "Sorted" not in plan
    assert {"sail": "load_ts_min", "spark": "GreaterThanOrEqual(load_ts"}[engine.name] in plan
