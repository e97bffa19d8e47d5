import json

import pytest
import yaml

from generator.diagnostics.problems import Refusal
from generator.explain.run_times import read_samples, typical_times


def recorded(shop):
    batches = yaml.safe_load((shop.path / "metadata/tuning.yml").read_text())["tuning"]["batches"]
    return {load: slot.get("seconds") for batch in batches.values() for load, slot in batch["loads"].items()}


@pytest.fixture
def times(tmp_path):
    def read(content):
        file = tmp_path / "times"
        file.write_bytes(content if isinstance(content, bytes) else content.encode())
        return typical_times(read_samples(file), ["a", "b", "a_v2"])[0]

    return read


def dbt(results, **arguments):
    rows = [{"unique_id": name, "status": status, "execution_time": time} for name, status, time in results]
    return json.dumps({"results": rows, "args": arguments})


def test_the_file_has_a_sorted_line_for_each_load(tuned_shop):
    text = (tuned_shop.path / "metadata/tuning.yml").read_text()
    assert text.endswith(
        "    staging:\n"
        "      layout: layers\n"
        "      threads: 2\n"
        "      loads:\n"
        "        customers: {seconds: 40, layer: 1, lane: 2}\n"
        "        lines: {seconds: 20, layer: 2, lane: 1}\n"
        "        orders: {seconds: 50, layer: 1, lane: 1}\n"
        "        visits: {seconds: 10, layer: 1, lane: 2}\n"
    )
    assert "up to date" in tuned_shop.ok("tune", "--from", "times.csv").out


def test_a_dry_run_reports_and_writes_nothing(shop):
    before = shop.files("metadata")
    report = shop.ok("tune", "--from", "times.csv", "--dry-run", "--json").json()
    assert [(one["current_seconds"], one["best_seconds"]) for one in report["batches"]] == [(45, 45), (110, 70)]
    assert shop.files("metadata") == before


def test_keeping_the_lanes_drops_removed_loads_and_records_new_ones(tuned_shop):
    (tuned_shop.path / "metadata/marts/people.sql").unlink()
    tuned_shop.write({"marts/no.sql": "select 1 as id", "marts/guessed.sql": "select 1 as id"})
    tuned_shop.ok("build")
    bundle = tuned_shop.files()
    tuned_shop.write({"more.csv": "load,seconds\nno,7\ntypo,1\n"}, ".")
    result = tuned_shop.ok("tune", "--from", "more.csv", "--min-gain", "100")
    assert "typo" in result.err
    assert "for want of a time: guessed" in result.out
    times = recorded(tuned_shop)
    assert (times["no"], times["guessed"], times["sales"], "people" in times) == (7, None, 30, False)
    tuned_shop.ok("build")
    assert tuned_shop.files() == bundle


def test_declared_seconds_are_enough_to_tune_from(shop):
    assert "give --from" in shop.refused("tune")
    shop.edit("loads:", "loads:\n  orders: {seconds: 500}\n  visits: {seconds: 5}\n  customers: {seconds: 5}")
    report = shop.ok("tune", "--json").json()
    assert [one["outcome"] for one in report["batches"]] == ["no times", "replanned"]


def test_times_of_other_loads_alone_are_refused(shop):
    shop.write({"other.csv": "load,seconds\nelsewhere,7\n"}, ".")
    assert "it names elsewhere" in shop.refused("tune", "--from", "other.csv")
    assert "No such file" in shop.refused("tune", "--from", "missing.csv")


def test_tuning_never_overwrites_other_settings_or_leaves_two_tunings(tuned_shop):
    file = tuned_shop.path / "metadata/tuning.yml"
    file.rename(file.with_name("lanes.yml"))
    assert "in another file" in tuned_shop.refused("tune", "--from", "times.csv")
    file.write_text("parameters: {rate: 2}\n")
    assert "move `parameters`" in tuned_shop.refused("tune", "--from", "times.csv")
    assert file.read_text() == "parameters: {rate: 2}\n"


@pytest.mark.engine
def test_local_run_records_are_the_default_source(workdir):
    workdir.write({"project.yml": "project: shop\nrun_records: records/\n", "marts/one.sql": "select 1 as id"})
    workdir.ok("run", "--dt", "2026-03-01")
    [record] = workdir.ok("runs", "--json").json()
    workdir.ok("tune")
    assert recorded(workdir) == {"one": round(record["seconds"], 3)}


def test_a_real_dbt_run_gives_the_times_of_its_models(public_data):
    graph = json.loads((public_data / "graphs/nba_monte_carlo.json").read_text())
    expected = {load["name"]: load["seconds"] for load in graph["loads"]}
    found, unknown = typical_times(read_samples(public_data / "dbt/run_results_v10_nba.json"), expected)
    assert (found, unknown) == (pytest.approx(expected, abs=0.001), [])


def test_records_count_by_the_median_of_recent_successes(times):
    history = [("success", 500)] * 12 + [("success", 10)] * 9 + [("success", 9000), ("error", 1), ("running", None)]
    records = [
        {"load": "a", "status": status, "seconds": seconds, "started_at": f"2026-03-{day:02}"}
        for day, (status, seconds) in enumerate(history, 1)
    ]
    assert times(json.dumps(records[::-1])) == {"a": 10}


def test_dbt_tests_and_failures_do_not_count(times):
    results = [
        ("model.p.a", "success", 3),
        ("test.p.a", "pass", 9),
        ("model.p.b", "error", 1),
        ("model.p.a.v2", "success", 4),
    ]
    assert times(dbt(results, which="build")) == {"a": 3, "a_v2": 4}


@pytest.mark.parametrize(
    "text",
    [
        "load,seconds\na,1234.5\nb,3.575\n",
        "\ufeffLoad , Seconds\r\n A , 1234.5 \r\n\r\nb,3.575\r\n,\r\n",
        "Run times, March\n\nseconds\tnote\tload\n1234.5\tx\ta\n3.575\t\tb\n",
        "sep=;\nload;seconds\na;1.234,5\nb;3,575\n",
        'load,seconds\na,"1,234.5"\nb,3.575\na_v2,\n',
        "load,status,seconds\na,success,1234.5\na,error,2\nb,success,3.575\n",
    ],
)
def test_a_csv_reads_the_same_however_it_was_saved(times, text):
    assert times(text) == {"a": 1234.5, "b": 3.575}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("name,time\na,1\n", ":1: found no header"),
        ("load,seconds\na,1\nb,-3\n", ":3: the time of `b`: `-3` is not a number"),
        ("load,seconds\na,nan\n", ":2: the time of `a`: `nan` is not a number"),
        ("load,seconds\na,1e999\n", ":2: the time of `a` must be a number"),
        ("load,seconds\na,1,5\n", ":2: this row has more cells"),
        ("load;seconds\na;1,234\n", ":2: the time of `a`: `1,234` can be read in two ways"),
        ("load,seconds\n,5\n", ":2: this row has a time, but"),
        ("load,seconds".encode("utf-16"), "save the file as UTF-8"),
        ('{"results": [\n', ":2: this is not valid JSON"),
        ('{"nodes": {}}', "not dbt's run_results.json"),
        ("[1]", "must hold run records"),
        (dbt([("model.p.a", "success", 0.01)], which="generate"), "`dbt docs generate`, which loads no data"),
        (dbt([("model.p.a", "success", 0.01)], which="run", empty=True), "`dbt run --empty`"),
    ],
)
def test_a_file_that_is_not_run_times_is_refused_with_the_cause(times, content, message):
    with pytest.raises(Refusal, match=message):
        times(content)
