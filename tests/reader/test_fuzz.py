"""Whatever is done to good metadata, a build gives a bundle or located messages. GEN_FUZZ_ROUNDS sets how long."""

import copy
import os
import random
import re
import shutil

import pytest
import yaml

from generator.compiler import compile_bundle
from generator.diagnostics.problems import BadMetadata
from tests.conftest import ROOT

PROJECTS = [ROOT / "metadata", *sorted((ROOT / "examples").glob("*/metadata"))]
ROUNDS = int(os.environ.get("GEN_FUZZ_ROUNDS", "25"))
VALUES = [
    None, "", "x", "0", "-1", "1e999", "no", "²", "${var.catalog}", "${x", "{{x}}", "a.b", "../x", [], {},
    ["x"], [None], [["x"]], {"x": None}, [{"x": "y"}],
]  # fmt: skip
SCRAPS = [
    "\n", "\t", " ", ":", "- ", "{", "}", "[", "'", '"', "`", "*", "&", "#", "\\", ";", "(", "\x01",
    "\u2028", "é", "--", ".",
]  # fmt: skip


def slots(data):
    for key in list(data) if isinstance(data, dict) else range(len(data)) if isinstance(data, list) else ():
        yield data, key
        yield from slots(data[key])


def with_another_value(text, chance):
    data = yaml.load(text, yaml.BaseLoader)
    everywhere = list(slots(data))
    for holder, key in chance.sample(everywhere, min(len(everywhere), chance.randint(1, 2))):
        other, other_key = chance.choice(everywhere)
        value = copy.deepcopy(chance.choice([*VALUES, *[other[other_key]] * 8]))
        holder[other_key if isinstance(holder, dict) and chance.random() < 0.2 else key] = value
    return yaml.safe_dump(data, sort_keys=False)


def with_a_slip(text, chance):
    at = chance.randrange(len(text))
    return text[:at] + chance.choice([*SCRAPS, "", ""]) + text[at + chance.choice([0, 1, 1, 12]) :]


@pytest.mark.parametrize(
    "project", PROJECTS, ids=lambda project: project.parent.name if project.parent != ROOT else "sample"
)
def test_every_input_gives_a_bundle_or_a_located_message(project, tmp_path):
    folder = shutil.copytree(project, tmp_path / "metadata")
    files = sorted(file for file in folder.rglob("*") if file.suffix in (".yml", ".sql", ".py"))
    refusals = 0
    for seed in range(ROUNDS):
        chance = random.Random(seed)
        file = chance.choices(files, [file.stat().st_size for file in files])[0]
        good = file.read_text(encoding="utf-8")
        change = with_another_value if file.suffix == ".yml" and seed % 4 else with_a_slip
        file.write_text(change(good, chance), encoding="utf-8")
        try:
            built = compile_bundle(folder).files
        except BadMetadata as refusal:
            refusals += 1
            assert refusal.problems
            assert all(re.match(r".+:\d+: \S", str(problem)) for problem in refusal.problems), seed
        else:
            assert yaml.load(built["databricks.yml"], yaml.CSafeLoader)["bundle"]["name"], seed
            for path in (path for path in built if path.startswith("notebooks/")):
                compile(built[path], path, "exec")
        file.write_text(good, encoding="utf-8")
    assert refusals
