import pytest

from tests.loads.vault.warehouses import assert_errors, define, deliver, texts

# Spark would hide a table property that holds the word "token", as the one that records the key does.
LOADS = """
    stg: {stage: {csv: "in/{dt}/a.csv", key: [token], columns: {token: string}}}
    del: {deletes: {source: stg, accept: [%s]}}
"""


@pytest.mark.engine
def test_an_empty_or_shrunken_snapshot_deletes_nothing_until_it_is_accepted(workdir, local):
    define(workdir, LOADS % "")
    deliver(workdir, "2026-03-01", a="token / a / b / c")
    local.run(dt="2026-03-01")
    for rows, lost in (("token", 3), ("token / x / y / z", 3), ("token / A / A / A", 2)):
        deliver(workdir, "2026-03-02", a=rows)
        result = local.attempt(dt="2026-03-02")
        assert_errors(result, **{"del": f"the snapshot of stg for 2026-03-02 has lost {lost} of 3 keys"})
    assert texts(local, "select token from v.del where is_deleted") == []
    deliver(workdir, "2026-02-28", a="token / a / b / c / x / y / z")  # Losing exactly half is allowed.
    local.run(dt="2026-02-28", only=["stg"])
    define(workdir, LOADS % "2026-03-02")
    local.run(dt="2026-03-02", only=["del"])
    local.run(dt="2026-03-03", only=["del"])  # Not staged, so not a snapshot.
    deleted = texts(local, "select token, load_ts from v.del where is_deleted")
    assert deleted == ["b 03-02", "c 03-02", "x 03-01", "y 03-01", "z 03-01"]
