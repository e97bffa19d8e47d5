"""What holds for any model, in both layouts, tuned or not."""

from random import Random

import pytest

from benchmarks.replay import Replay
from generator.plan import tune
from generator.plan.inputs import UNTUNED, BatchTuning, Slot, Tuning, Work
from generator.plan.planner import make_plan
from generator.plan.timeline import running_time
from tests.plan.models import assert_sound, edited, random_model, random_times, replay_of

SEEDS = range(150)


@pytest.fixture(autouse=True)
def short_search(monkeypatch):
    monkeypatch.setattr(tune, "TRIES", range(6, 24))


def sound_plan(loads, rules, tuning=UNTUNED):
    plan = make_plan(loads, rules, tuning)
    assert_sound(replay_of(plan), loads, rules)
    for batch in rules:
        assert all(0 < len(job.waits_for) <= batch.max_tasks for job in plan.batches[batch.name].jobs)
    return plan


def changed_edges(one, other):
    return len(replay_of(one).edges() ^ replay_of(other).edges())


def test_width_is_exact_where_a_greedy_cover_is_not():
    run = Replay({"a": [], "b": [], "c": ["a", "b"], "d": ["b"], "e": []}, frozenset("abcde"))
    assert (run.width("abcd"), run.width("abcde"), run.width("bd")) == (2, 3, 1)


def test_untuned_plans_are_sound_and_ignore_the_order_of_the_input():
    for random in map(Random, SEEDS):
        loads, rules = random_model(random)
        plan = sound_plan(loads, rules)
        shuffled = [load._replace(needs=load.needs[::-1]) for load in random.sample(loads, len(loads))]
        assert repr(make_plan(shuffled, rules[::-1])) == repr(plan)


def test_a_build_gives_the_lanes_that_tuning_promised_and_a_second_tuning_changes_nothing():
    for random in map(Random, SEEDS):
        loads, rules = random_model(random)
        times = random_times(random, loads)
        tuning, verdicts = tune.retune(loads, rules, UNTUNED, times)
        plan = sound_plan(loads, rules, tuning)
        seconds = {load: max(time, 0.001) for load, time in times.items()}
        for verdict in verdicts:
            promised = verdict.best_seconds if verdict.outcome == "replanned" else verdict.current_seconds
            assert running_time(plan.batches[verdict.batch].jobs, seconds) == pytest.approx(promised)
        assert changed_edges(plan, make_plan(loads, rules)) == sum(verdict.changed_edges for verdict in verdicts)
        assert tune.retune(loads, rules, tuning, times)[0] == tuning


def test_an_old_tuning_gives_a_sound_plan_and_keeping_it_moves_no_edge():
    for random in map(Random, SEEDS):
        loads, rules = random_model(random)
        tuning, _ = tune.retune(loads, rules, UNTUNED, random_times(random, loads))
        later = edited(random, loads)
        plan = sound_plan(later, rules, tuning)
        kept, _ = tune.retune(later, rules, tuning, random_times(random, later), min_gain=1)
        assert changed_edges(plan, sound_plan(later, rules, kept)) == 0
        sound_plan(later, [batch._replace(threads=batch.threads and batch.threads + 1) for batch in rules], tuning)
        sound_plan(later, [batch._replace(layout=random.choice(["flat", "layers"])) for batch in rules], tuning)


def test_a_badly_merged_tuning_still_gives_a_sound_plan():
    for random in map(Random, SEEDS):
        loads, rules = random_model(random)
        slots = {
            load.name: Slot(
                None, random.randint(1, 3), random.randint(1, 4), random.randint(1, 9), random.randint(0, 5)
            )
            for load in loads
        }
        sound_plan(loads, rules, Tuning({one.name: BatchTuning(one.layout, one.threads, slots) for one in rules}))


def new_leaf(random, loads, most_needs):
    """A leaf in a layer that exists: it has some of the needs of a load that is there."""
    twin = random.choice(loads)
    return Work(f"load{random.randrange(1000):03}x", twin.batch, twin.needs[:most_needs])


def test_a_new_leaf_in_an_untuned_layer_changes_at_most_two_edges_a_thread_and_one():
    for random in map(Random, SEEDS):
        loads, rules = random_model(random, pins=False, size=120, max_tasks=[1000], layout="layers")
        leaf = new_leaf(random, loads, 4)
        threads = next(batch.threads for batch in rules if batch.name == leaf.batch)
        assert changed_edges(make_plan(loads, rules), make_plan([*loads, leaf], rules)) <= 2 * threads + 1


def test_a_new_leaf_in_an_untuned_flat_batch_moves_fewer_loads_than_there_are_threads():
    for random in map(Random, SEEDS):
        loads, rules = random_model(random, pins=False, size=120, max_tasks=[1000], layout="flat")
        leaf = new_leaf(random, loads, 4)
        [before], [after] = (make_plan(model, rules).batches[leaf.batch].jobs for model in (loads, [*loads, leaf]))
        threads = next(batch.threads for batch in rules if batch.name == leaf.batch)
        assert len(before.threads.items() - after.threads.items()) < threads


def test_a_new_leaf_in_a_tuned_batch_changes_at_most_three_edges():
    for random in map(Random, SEEDS):
        loads, rules = random_model(random, pins=False, size=80, max_tasks=[1000])
        tuning, _ = tune.retune(loads, rules, UNTUNED, random_times(random, loads))
        leaf = new_leaf(random, loads, 3)
        assert changed_edges(make_plan(loads, rules, tuning), make_plan([*loads, leaf], rules, tuning)) <= 3


def test_untuned_flat_is_never_slower_than_layers_and_has_no_spare_edge():
    for random in map(Random, SEEDS):
        loads, rules = random_model(random, pins=False, max_tasks=[1000], layout="flat")
        times = random_times(random, loads)
        flat = replay_of(make_plan(loads, rules))
        layers = replay_of(make_plan(loads, [batch._replace(layout="layers") for batch in rules]))
        assert flat.wall_time(times) <= layers.wall_time(times) + 1e-9
        for earlier, load in flat.edges():
            assert not any(flat.runs_before(earlier, other) for other in flat.waits[load])
