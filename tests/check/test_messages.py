"""Each file in messages/ holds a project, as `--- PATH` sections, and what a build says of it."""

import re
from pathlib import Path

import pytest

CASES = sorted(Path(__file__).with_name("messages").glob("*.txt"))
SAYS = "--- gen build says\n"


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.stem)
def test_messages(case, workdir, request):
    project, _, expected = case.read_text(encoding="utf-8").partition(SAYS)
    _, *sections = re.split(r"^--- (.+)\n", project, flags=re.MULTILINE)
    workdir.write({name: text.encode() for name, text in zip(sections[::2], sections[1::2], strict=True)})
    result = workdir.gen("build")
    if request.config.getoption("--update-golden"):
        case.write_text(project + SAYS + result.err, encoding="utf-8", newline="\n")
    else:
        assert result.err == expected
    only_warns = case.stem.startswith("warn")
    assert result.code == (0 if only_warns else 2)
    assert (workdir.path / "bundle_out").exists() == only_warns
    assert all(re.match(r"metadata/\S.*:\d+: ", line) for line in result.err.splitlines())
