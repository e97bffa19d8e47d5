"""The last release kept no delivery log, so today's code works out what its vault has taken."""

import pytest

from tests.loads.vault.warehouses import assert_errors, define, deliver, texts

LOADS = """
    stg: {stage: {csv: "in/{dt}/a.csv", key: [id], columns: {id: string, v: string%s}}}
    del: {deletes: {source: stg, max_shrink: 100%%}}
    hub: {hub: {key: [id], sources: [stg]}}
    sat: {satellite: {parent: hub, source: stg}}
"""
DAYS = [f"2026-03-0{day}" for day in range(1, 7)]


@pytest.mark.engine
def test_missed_days_are_taken_and_purged_ones_keep_their_history(release, workdir, request):
    define(workdir, LOADS % "")
    rows = ["old,A,m / k,A,m", "k,B,m", "missed,A,m / k,B,m", "", "k,B,m", "k,B,m"]
    for day, lines in zip(DAYS, rows, strict=True):
        deliver(workdir, day, a=f"id,v,mail / {lines}")
    commands = {
        "taken": ["run", "--dt", DAYS[0]],
        "purged": ["run", "--dt", DAYS[1]],
        "missed": ["run", "--dt", DAYS[2], "--only", "stg"],
        "empty and missed": ["run", "--dt", DAYS[3], "--only", "stg"],
        "changes nothing": ["run", "--dt", DAYS[4]],
        "purge": ["query", "--write", f"delete from v.stg where load_ts = timestamp'{DAYS[1]}'"],
    }
    assert {result.code for result in release.gen(commands, workdir.path).values()} == {0}
    local = request.getfixturevalue("local")  # Only now, since it locks the warehouse.
    versions = "select id, v, valid_from from v.sat_history join v.hub using (hk_hub)"
    history = ["k A 03-01", "k B 03-02", "missed A 03-03", "old A 03-01"]

    local.run(dt=DAYS[4], only=["del", "hub", "sat"])  # As a repair would, before the stage has begun its log.
    assert texts(local, versions) == history
    assert texts(local, "select id, load_ts from v.del where is_deleted") == ["k 03-04", "missed 03-04", "old 03-02"]

    define(workdir, LOADS % ", mail: string")
    local.run(dt=DAYS[5])
    local.run(dt=DAYS[2], only=["stg", "sat"])
    assert texts(local, "select load_ts from v.sat where mail is not null") == ["03-06"]
    assert texts(local, versions) == sorted([*history, "k B 03-06"])

    deliver(workdir, DAYS[0], a="id,v,mail / k,C,m")
    refusal = "has taken the delivery 2026-03-02, which v.stg no longer holds"
    assert_errors(local.attempt(dt=DAYS[0], only=["stg", "del", "sat"]), sat=refusal, **{"del": refusal})
