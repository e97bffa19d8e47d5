import pytest

from tests.loads.vault.warehouses import SHOP, assert_refused

MISTAKES = [
    ("{stage: {columns: {a: int}}}", "needs one of `csv`, `json`, `parquet`"),
    ("{stage: {csv: a, json: b, columns: {a: int}}}", "`csv` and `json` exclude each other"),
    ("{stage: {csv: a, columns: {a: strng}}}", "did you mean `string`?"),
    ("{stage: {csv: a, columns: {a: decimal}}}", "needs up to 38 digits and a scale"),
    ("{stage: {csv: a, columns: {a b: int}}}", "`a b` is no column name"),
    ("{stage: {csv: a, columns: {a: int, A: int}}}", "differs only in case"),
    ("{stage: {csv: a, columns: {load_ts: int}}}", "use the name `load_ts` themselves"),
    ("{stage: {csv: a, key: [ib], columns: {id: int}}}", "has no column `ib`"),
    ("{stage: {csv: a, columns: {a: int, b: {type: int, sql: c + 1}}}}", "has no column `c`"),
    ("{stage: {csv: '{landng}/a', columns: {a: int}}}", "unknown parameter `landng`"),
    ("{stage: {csv: {path: a, encoding: ansii}, columns: {a: int}}}", "unknown encoding"),
    ("{stage: {csv: {path: a, quote: nope}, columns: {a: int}}}", "is not one character, or `none`"),
    ("{stage: {csv: {path: a, escape: ','}, columns: {a: int}}}", "`escape` and `delimiter` must differ"),
    ("{stage: {csv: {path: a, date_format: DD.MM.YYYY}, columns: {a: date}}}", "is not a Spark pattern"),
    ("{stage: {table: crm.customer, columns: {a: int}}}", "unknown table `crm.customer`"),
    ("{stage: {jdbc: {url: 'jdbc:x', table: t, password: abc}, columns: {a: int}}}", "would be committed"),
    ("{stage: {jdbc: {url: 'jdbc:x://h;password=abc', table: t}, columns: {a: int}}}", "a credential in `url`"),
    ("{stage: {csv: a, columns: {a: boolean}}, cluster_by: [a]}", "cannot cluster by `a`"),
    ("{stage: {csv: a, columns: {a: int}}, cluster_by: [b]}", "has no column `b`"),
]


@pytest.mark.parametrize(("load", "message"), MISTAKES)
def test_a_mistake_is_reported_at_its_line(workdir, load, message):
    assert_refused(workdir, f"{SHOP}x: {load}", 10, message)
