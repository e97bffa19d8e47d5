import random

from generator.bundle.emitter import to_yaml
from generator.bundle.overrides import split
from generator.bundle.resolve import resolve_jobs


def bundle(shared, added):
    targets = {target: {"resources": {"jobs": jobs}} for target, jobs in added.items()}
    root = {"bundle": {"name": "b"}, "include": [], "variables": {}, "resources": {"jobs": shared}, "targets": targets}
    return {"databricks.yml": to_yaml(root).encode()}


def test_the_merge_rules_of_the_cli():
    base = {"j": {"name": "a", "tags": {"x": "1"}, "environments": [1], "tasks": [{"task_key": "t", "libraries": [1]}]}}
    more = {"j": {"name": "b", "tags": {"y": "2"}, "environments": [2], "tasks": [{"task_key": "t", "libraries": [2]}]}}
    assert resolve_jobs(bundle(base, {"prod": more}), "prod") == {
        "j": {
            "name": "b",
            "tags": {"x": "1", "y": "2"},
            "environments": [1, 2],
            "tasks": [{"task_key": "t", "libraries": [1, 2]}],
        }
    }


def test_every_target_gets_back_exactly_its_own_jobs():
    chance = random.Random(1)

    def some(names):
        return [name for name in names if chance.random() < 0.8]

    def fields(depth):
        forms = [
            lambda: "a",
            lambda: "b",
            lambda: ["a"],
            lambda: ["a", "b"],
            dict,
            *[lambda: fields(depth - 1)] * 4 * bool(depth),
        ]
        return {name: chance.choice(forms)() for name in some("xy")}

    for _ in range(500):
        wanted = {
            target: {
                key: fields(2) | {"tasks": [{"task_key": task, **fields(1)} for task in [*some("st"), "u"]]}
                for key in some("jk")
            }
            for target in ("dev", "prod")
        }
        files = bundle(*split(wanted))
        for target, jobs in wanted.items():
            resolved = resolve_jobs(files, target)
            for job in resolved.values():
                job["tasks"].sort(key=lambda task: task["task_key"])
            assert resolved == jobs
