import random
from pathlib import Path

import pytest

from generator.compiler import compile_bundle
from generator.sql.layout import wrapped
from generator.sql.lexer import Tokens

ROOT = Path(__file__).parents[2]
SCRAPS = [
    "select", "from", "and", "a.b", "`c, d`", "f(", "(", ")", ",", "<=>", ":dt", "raw:b", "{vault.hub}", "1.5e-3",
    "'x, (y) and z'", "'two\n  lines, and -- no comment in them at all'", "/* a, b */", "-- one, two and three\n", "\n",
]  # fmt: skip


def test_a_line_breaks_outside_brackets_and_before_a_clause_where_it_can():
    sql = "  JOIN (SELECT key, min(day) AS day FROM days GROUP BY key) first ON first.key = hub.key AND first.day > 1"
    assert wrapped(sql, 70).split("\n") == [
        "  JOIN (SELECT key, min(day) AS day FROM days GROUP BY key) first",
        "      ON first.key = hub.key AND first.day > 1",
    ]


def test_a_comment_stays_a_comment():
    assert wrapped("  -- one two three four\nselect 1", 16) == "  -- one two\n  -- three four\nselect 1"


def test_only_space_changes():
    chance = random.Random(1)
    for _ in range(500):
        sql = " ".join(chance.choices(SCRAPS, k=30))
        broken = wrapped(sql, chance.randint(10, 60))
        assert Tokens(broken).words == Tokens(sql).words
        for unit in ("<=>", ":dt", "raw:b", "{vault.hub}", "1.5e-3"):
            assert broken.count(unit) == sql.count(unit)


@pytest.mark.parametrize("project", [".", "examples/willibald"])
def test_generated_loads_fit_120_columns(project):
    files = compile_bundle(ROOT / project / "metadata").files
    notebooks = [content.decode() for path, content in files.items() if path.startswith("notebooks/")]
    lines = "".join(text for text in notebooks if "GeneratedTable" in text).split("\n")
    assert len(lines) > 500
    assert [line for line in lines if len(line) > 120] == []
