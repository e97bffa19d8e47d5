import random

import pytest
import yaml

from generator.bundle.emitter import OneLine, to_yaml

AMBIGUOUS = [
    "001234567890E123", "08", "0o17", "2026-01-01", "no", "on", "1.10", "1E5", "y", "1_000", "12:30", ".5",
    "True",
]  # fmt: skip


@pytest.mark.parametrize("text", AMBIGUOUS)
def test_text_stays_text_from_metadata_to_bundle(workdir, text):
    """A round trip would not show it: PyYAML reads `1E5` as text, and the CLI does not."""
    workdir.write({"project.yml": f"project: shop\nparameters:\n  p: {text}\n  {text.replace(':', '')}: x"}).ok("build")
    assert f'    default: "{text}"\n' in workdir.files()["databricks.yml"].decode()


def test_any_data_reads_back_the_same():
    chance = random.Random(1)
    scraps = [*AMBIGUOUS, *" \t\n\r:#-,{}[]'\"\\*&!|>%@`~/?aé\x00\x7f\x85\u2028\ufeff😀", "${x}", "../", "null", "<<"]

    def text():
        return "".join(chance.choices(scraps, k=chance.randint(0, 3)))

    def value(depth):
        size = range(chance.randint(0, 3))
        forms = [text, text, lambda: chance.choice([True, 7, -1.5])]
        nested = [
            lambda: [value(depth - 1) for _ in size],
            lambda: chance.choice([dict, OneLine])({text(): value(depth - 1) for _ in size}),
        ]
        return chance.choice(forms + nested * 2 * bool(depth))()

    for _ in range(1000):
        data = {"top": value(3)}
        assert yaml.safe_load(to_yaml(data)) == data
