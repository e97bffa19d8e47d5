"""Random warehouses, and what must hold for any schedule of them."""

from itertools import combinations

from benchmarks.replay import Replay
from generator.plan.inputs import BatchRules, Work


def random_model(random, *, pins=True, size=40, max_tasks=(7, 1000), layout=None):
    rules = [
        BatchRules(
            f"batch{number}",
            layout or random.choice(["layers", "flat"]),
            random.choice([1, 2, 3, 4, 8, None] if pins else [1, 2, 3, 4, 8]),
            random.choice(max_tasks),
        )
        for number in range(random.randint(1, 3))
    ]
    count = random.randint(len(rules), size)
    names = [f"load{number:03}" for number in random.sample(range(1000), count)]
    pinning = random.choice([0, 0.1, 0.4]) if pins else 0
    loads, orders = [], {}
    for at, name in enumerate(names):
        batch = rules[at * len(rules) // count]
        needs = random.sample(loads, min(len(loads), random.choice([0, 0, 1, 1, 2, 4])))
        orders[name] = 1 + max((orders[need.name] for need in needs if need.batch == batch.name), default=0)
        load = Work(name, batch.name, tuple(need.name for need in needs))
        if random.random() < pinning:
            orders[name] += random.randint(0, 2)
            load = load._replace(solve_order=orders[name])
        if random.random() < pinning:
            load = load._replace(thread=random.randint(1, batch.threads or 3))
        elif random.random() < pinning:
            load = load._replace(own_thread=True)
        loads.append(load)
    return loads, rules


def random_times(random, loads):
    return {load.name: random.choice([0, 5, *[round(random.lognormvariate(3, 1), 2)] * 6]) for load in loads}


def edited(random, loads):
    """The model some weeks later: loads gone, loads added anywhere, edges added. Pinned solve orders are let go."""
    loads = [load._replace(solve_order=None) for load in loads if load is loads[0] or random.random() > 0.1]
    for number in range(random.randint(0, 4)):
        at = random.randrange(len(loads))
        loads.insert(at, Work(f"new{number}", loads[at].batch))
    result = []
    for load in loads:
        earlier = [other.name for other in result]
        added = random.sample(earlier, min(len(earlier), 2)) if random.random() < 0.2 else []
        result.append(load._replace(needs=tuple(sorted({*load.needs, *added}.intersection(earlier)))))
    return result


def replay_of(plan):
    waits = {}
    for batch in plan.batches.values():
        before = [f"end of {name}" for name in batch.after]
        for job in batch.jobs:
            waits |= {load: [*earlier, *before] for load, earlier in job.waits_for.items()}
            waits[f"after {job.key}"] = list(job.waits_for)
            before = [f"after {job.key}"]
        waits[f"end of {batch.name}"] = before
    return Replay(waits, frozenset(name for name in waits if " " not in name))


def assert_sound(run, loads, rules):
    """Every edge is honoured, no batch is too wide, and pins keep their meaning. `loads` follow their needs."""
    assert run.loads == {load.name for load in loads}
    for load in loads:
        assert [need for need in load.needs if not run.runs_before(need, load.name)] == [], load
    for batch in rules:
        members = [load for load in loads if load.batch == batch.name]
        if batch.threads:
            assert run.width(load.name for load in members if not load.own_thread) <= batch.threads
        for one, other in combinations([load for load in members if load.thread], 2):
            if one.thread == other.thread:
                assert run.width([one.name, other.name]) == 1
        orders = {}
        for load in members:
            orders[load.name] = load.solve_order or 1 + max((orders.get(need, 0) for need in load.needs), default=0)
        for pinned in (load for load in members if load.solve_order):
            for name, order in orders.items():
                assert order >= pinned.solve_order or run.runs_before(name, pinned.name)
                assert order <= pinned.solve_order or run.runs_before(pinned.name, name)
