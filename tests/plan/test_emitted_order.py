"""The schedule as Databricks gets it: these tests run `gen build` and read nothing but the YAML that it wrote."""

import json
from random import Random

import pytest

from benchmarks.graphs import BATCH, read_graph, write_metadata, write_times
from benchmarks.replay import read_jobs, replay
from generator.plan import tune
from generator.plan.inputs import Work
from tests.plan.models import assert_sound, random_model, random_times

GRAPHS = [
    "datavault4dbt_demo",
    "dbtvault_tpch",
    "dwa_compare_vault",
    "fivetran_ad_reporting",
    "gitlab_analytics",
    "nba_monte_carlo",
    "tuva_2024",
]


@pytest.fixture(autouse=True)
def short_search(monkeypatch):
    monkeypatch.setattr(tune, "TRIES", range(6, 24))


def build(workdir):
    workdir.ok("build")
    files = (workdir.path / "bundle_out").glob("resources/*.yml")
    jobs = read_jobs({f"resources/{file.name}": file.read_bytes() for file in files})
    assert max(len(job["tasks"]) for job in jobs.values()) <= 1000
    return replay(jobs, "all_batches")


def write_model(workdir, loads, rules):
    pins = ("solve_order", "thread", "own_thread")
    project = {
        "project": "shop",
        "batches": {one.name: {"layout": one.layout, "threads": one.threads or "unlimited"} for one in rules},
        "loads": {
            load.name: {"batch": load.batch, "sql": "select 1 as id", "depends_on": load.needs}
            | {pin: getattr(load, pin) for pin in pins if getattr(load, pin)}
            for load in loads
        },
    }
    workdir.write({"project.yml": json.dumps(project)})


@pytest.mark.parametrize("name", GRAPHS)
def test_a_public_graph_keeps_every_edge_within_its_threads(workdir, public_data, name):
    graph = read_graph(public_data / "graphs" / f"{name}.json")
    write_times(workdir.path / "times.csv", graph.seconds)
    times = {}
    for layout, tuned in [("layers", False), ("flat", False), ("flat", True)]:
        write_metadata(workdir.path / "metadata", graph.needs, layout, 4)
        if tuned:
            workdir.ok("tune", "--from", "times.csv")
        run = build(workdir)
        assert run.loads == graph.needs.keys()
        assert all(run.runs_before(need, load) for load, needs in graph.needs.items() for need in needs)
        assert run.width(run.loads) <= 4
        times[layout, tuned] = run.wall_time(graph.seconds)
    assert times["flat", True] < times["flat", False] <= times["layers", False] * 1.01


@pytest.mark.parametrize("seed", range(25))
def test_a_random_model_keeps_every_edge_and_pin_within_its_threads(workdir, seed):
    random = Random(seed)
    loads, rules = random_model(random)
    write_model(workdir, loads, rules)
    assert_sound(build(workdir), loads, rules)
    write_times(workdir.path / "times.csv", random_times(random, loads))
    workdir.ok("tune", "--from", "times.csv")
    assert_sound(build(workdir), loads, rules)


@pytest.mark.parametrize("threads", [1, 4, 8])
def test_a_new_leaf_moves_few_edges(workdir, threads):
    loads, rules = random_model(Random(0), pins=False, size=120, layout="layers")
    rules = [batch._replace(threads=threads) for batch in rules]
    leaf = Work("a_first_by_name", loads[0].batch)

    def changed_edges():
        write_model(workdir, loads, rules)
        before = build(workdir).edges()
        write_model(workdir, [*loads, leaf], rules)
        return len(before ^ build(workdir).edges())

    assert 0 < changed_edges() <= 2 * threads + 1
    write_model(workdir, loads, rules)
    write_times(workdir.path / "times.csv", random_times(Random(0), loads))
    workdir.ok("tune", "--from", "times.csv")
    assert changed_edges() <= 3


def test_flat_refuses_to_carry_on_after_a_failure(workdir):
    workdir.write(
        {
            "project.yml": f"project: shop\nbatches:\n  {BATCH}: {{layout: flat, on_failure: continue}}\n",
            f"{BATCH}/orders.sql": "select 1 as id",
        }
    )
    message = workdir.refused()
    assert message.startswith("metadata/project.yml:3:")
    assert "on_failure" in message
    assert "flat" in message
