"""Every source of a stage keeps a value exactly, or fails and names the column."""

import pytest

from tests.loads.vault.warehouses import assert_errors, define, deliver, texts

pytestmark = pytest.mark.engine


def test_a_typed_or_derived_value_is_not_rounded(workdir, local):
    define(
        workdir,
        """
        cents: {stage: {query: "select 0.0049 as rate", columns: {rate: "decimal(10,2)"}}}
        noon: {stage: {query: "select timestamp'2026-03-01 12:00:00' as day", columns: {day: date}}}
        third: {stage: {query: "select 1 as n", columns: {n: int, part: {type: "decimal(5,2)", sql: n / 3}}}}
        bytes: {stage: {query: "select X'FF' as text", columns: {text: string}}}
        texts: {stage: {query: "select 'NaN' as n, ' a' as bytes", columns: {n: double, bytes: binary}}}
        exact:
          stage:
            query: select 1.5000 as rate, 1e2D as n, 20260301 as day, named_struct('a', 1.50, 'b', nullif(1, 1)) as more
            columns:
              rate: decimal(10,2)
              n: int
              day: {type: date, format: yyyyMMdd}
              more: string
              part: {type: "decimal(5,2)", sql: "round(n / 3, 2)"}
        sales: {sql: "select 1 as id, date'2026-03-01' as day, 10.755 as amount"}
        fct: {fact: {source: sales, grain: [id], at: day, columns: {id: int, day: date, amount: "decimal(9,2)"}}}
        """,
    )
    assert_errors(
        local.attempt(),
        cents='the query: "0.0049" in the column `rate` is no decimal(10,2)',
        noon='"2026-03-01 12:00:00" in the column `day` is no date',
        bytes='"FF" in the column `text` is no string',
        third='"0.3333333333333333" in the column `part` is no decimal(5,2)',
        fct='"10.755" in the column `amount` is no decimal(9,2)',
    )
    assert texts(local, "select rate, n, day, more, part from v.exact") == ['1.50 100 03-01 {"a":1.50,"b":null} 33.33']
    assert texts(local, "select n, hex(bytes) as bytes from v.texts") == ["nan 2061"]


def test_the_marks_of_a_json_source_are_for_values_in_quotes(workdir, local):
    workdir.write({"a.json": '{"n": 1.234}{"n": "1.234"}{"n": "1,5"}'}, "in")
    source = "json: {path: in/a.json, decimal: ',', thousands: '.'}"
    define(workdir, f"stg: {{stage: {{{source}, columns: {{n: 'decimal(9,3)'}}}}}}")
    local.run()
    assert texts(local, "select n from v.stg") == ["1.234", "1.500", "1234.000"]


def test_parquet_files_of_different_types_are_each_converted(workdir, local, spark):
    for name, value in {"a": "9007199254740993L", "b": "2D", "c": "'3'", "d": "4.5D"}.items():
        spark.sql(f"select {value} as n").write.parquet(f"{workdir.path}/in/{name}")
    define(workdir, "stg: {stage: {parquet: 'in/*', bad_rows: quarantine, columns: {n: bigint}}}")
    local.run()
    assert local.rows("select n from v.stg order by n") == [(2,), (3,), (9007199254740993,)]
    [(data,)] = local.rows("select data from v.stg_quarantine")
    assert "4.5" in data


def test_an_optional_column_warns_on_the_day_that_it_goes(workdir, local):
    define(workdir, "stg: {stage: {csv: 'in/{dt}/a.csv', columns: {id: int, email: {type: string, optional: true}}}}")
    warnings = []
    for day, lines in enumerate(["id / 1", "id,email / 1,a@x", "id,e_mail / 1,a@x", "id / 1"], 1):
        deliver(workdir, f"2026-03-0{day}", a=lines)
        warnings.append(local.run(dt=f"2026-03-0{day}").loads["stg"].warnings)
    assert [len(each) for each in warnings] == [0, 0, 1, 0]
    assert "2026-03-03/a.csv has no column `email`, which had values" in warnings[2][0]
