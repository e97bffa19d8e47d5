import pytest

from generator.plan.inputs import BatchRules, Work
from generator.plan.planner import Unplannable, make_plan
from generator.plan.schedule import batch_order


def jobs(loads, layout="layers", threads=2, max_tasks=1000):
    return make_plan(loads, [BatchRules("b", layout, threads, max_tasks)]).batches["b"].jobs


def load(name, needs="", batch="b", **pins):
    return Work(name, batch, tuple(needs), **pins)


def faults(loads):
    with pytest.raises(Unplannable) as refusal:
        make_plan(loads, [BatchRules(name, "layers", 2, 1000) for name in {load.batch for load in loads}])
    return refusal.value.faults


def test_a_pinned_solve_order_pushes_its_dependants_down():
    planned = jobs([load("a"), load("p", "a", solve_order=5), load("c", "p"), load("d", "a")])
    assert {job.key: list(job.waits_for) for job in planned} == {"b_1": ["a"], "b_2": ["d"], "b_5": ["p"], "b_6": ["c"]}


def test_lanes_are_runs_of_names_with_pins_sorted_in_and_own_threads_on_top():
    [job] = jobs([*map(load, "bcdfg"), load("a", thread=2), load("e", own_thread=True)])
    assert job.lanes == (("b", "c", "d"), ("a", "f", "g"), ("e",))
    assert job.waits_for == {"a": (), "b": (), "c": ("b",), "d": ("c",), "e": (), "f": ("a",), "g": ("f",)}


@pytest.mark.parametrize("layout", ["layers", "flat"])
def test_unlimited_threads_chain_only_what_is_pinned(layout):
    [job] = jobs([load("a"), load("b"), load("c", thread=7), load("d", thread=7)], layout, None)
    assert job.waits_for == {"a": (), "b": (), "c": (), "d": ("c",)}


def test_flat_drops_implied_edges_unless_threads_are_unlimited():
    loads = [load("a"), load("b", "a"), load("c", "ab")]
    assert [(job.key, job.waits_for["c"]) for job in jobs(loads, "flat")] == [("b", ("b",))]
    assert jobs(loads, "flat", None)[0].waits_for["c"] == ("a", "b")


@pytest.mark.parametrize(("layout", "keys"), [("layers", ["b_1", "b_1_2"]), ("flat", ["b_1", "b_2"])])
def test_a_job_is_split_only_past_its_limit(layout, keys):
    loads = [load(f"n{number}") for number in range(1001)]
    assert len(jobs(loads[:1000], layout)) == 1
    assert [job.key for job in jobs(loads, layout)] == keys


def test_a_new_load_does_not_move_the_cut_of_a_split_layer():
    loads = [load(f"n{number}") for number in range(1500)]
    assert jobs([*loads, load("a")])[1] == jobs(loads)[1]


def test_untuned_flat_is_cut_between_layers_where_it_can_be():
    loads = [*map(load, "abcd"), *(load(name, "a") for name in "efg")]
    assert [list(job.waits_for) for job in jobs(loads, "flat", max_tasks=6)] == [list("abcd"), list("efg")]


def test_a_layer_that_a_flat_cut_divides_uses_every_thread_on_both_sides():
    assert [len(job.lanes) for job in jobs([*map(load, "abcdefgh")], "flat", max_tasks=4)] == [2, 2]


def test_batch_order_is_reduced_and_passes_through_batches_left_out():
    loads = [
        load("a", "", "x"),
        load("b", "a", "y"),
        load("c", "ab", "z"),
        load("d", "c", "end"),
        load("e", "", "side"),
    ]
    plan = make_plan(loads, [BatchRules(load.batch, "layers", 2, 1000) for load in loads])
    assert plan.batches["z"].after == ("x", "y")
    assert batch_order(plan, ["x", "y", "z"]) == {"x": (), "y": ("x",), "z": ("y",)}
    assert batch_order(plan, ["x", "end", "side"]) == {"x": (), "end": ("x",), "side": ()}


def test_each_cycle_is_reported_once_with_a_shortest_path():
    found = faults([load("a", "bd"), load("b", "c"), load("c", "d"), load("d", "a"), load("s", "s"), load("t", "a")])
    assert [(fault.load, fault.needs) for fault in found] == [("a", "d"), ("s", "s")]
    assert "a -> d -> a" in found[0].message
    assert "s -> s" in found[1].message


def test_a_cycle_of_batches_names_the_loads_that_cause_it():
    [fault] = faults([load("a", "", "x"), load("b", "a", "y"), load("c", "b", "x")])
    assert "x -> y -> x (`c` needs `b`, `b` needs `a`)" in fault.message


def test_a_cycle_of_loads_across_batches_is_not_also_a_cycle_of_batches():
    [fault] = faults([load("a", "b", "x"), load("b", "a", "y")])
    assert "a -> b -> a" in fault.message


def test_all_faults_are_reported_together():
    found = faults(
        [
            load("a", "a"),
            load("b", "a", solve_order=1),
            load("c", thread=3),
            load("d", thread=1, own_thread=True),
        ]
    )
    assert [fault.setting for fault in found] == ["depends_on", "solve_order", "thread", "own_thread"]
    assert "pin it to 2 or higher" in found[1].message
