"""Follows the tutorial: writes its files, runs its commands, and compares what they print."""

import os
import re
import shlex
import subprocess

import pytest

from tests.conftest import ROOT

GIT = {f"GIT_{role}_{part}": "a@example.com" for role in ("AUTHOR", "COMMITTER") for part in ("NAME", "EMAIL")}


@pytest.mark.engine
def test_it_works_as_written(workdir):
    page = (ROOT / "docs/tutorial.md").read_text(encoding="utf-8")
    for language, text in re.findall(r"(?ms)^```(console|sql|yaml)\n(.*?)^```", page):
        if language != "console":
            workdir.write({text.split()[1]: text}, under=".")
            continue
        for command, shown in re.findall(r"(?m)^\$ (.*)\n((?:[^$].*\n)*)", text):
            program, *arguments = shlex.split(command)
            if program == "git":
                subprocess.run(
                    [program, *arguments], check=True, env=os.environ | GIT | {"GIT_CONFIG_GLOBAL": os.devnull}
                )
                continue
            result = workdir.gen(*arguments)
            printed = result.err + result.out
            assert shown or result.code == 0, printed
            pattern = re.escape(shown).replace(re.escape("...\n"), "...").replace(re.escape("..."), "...")
            assert re.match(pattern.replace("...", "(?s:.*?)"), printed), f"$ {command}\n{printed}"
