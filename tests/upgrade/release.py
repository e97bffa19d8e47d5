"""The last release, taken from this repository's history, and run in a process of its own."""

import io
import json
import os
import shutil
import subprocess
import sys
import zipfile

import pytest

from tests.conftest import ROOT, Result

RELEASE = "13ffd26"

#: Runs several commands, since starting Python and the engine costs more than most of them do.
COMMANDS = """
import contextlib, io, json, sys
from generator.cli.main import main

results = []
for arguments in json.loads(sys.argv[1]):
    out, err = io.StringIO(), io.StringIO()
    with contextlib.redirect_stdout(out), contextlib.redirect_stderr(err):
        try:
            main(arguments)
        except SystemExit as stop:
            results.append([stop.code, out.getvalue(), err.getvalue()])
print(json.dumps(results))
"""


class Release:
    def __init__(self, folder):
        if not shutil.which("git"):
            pytest.skip(f"needs git, to take the commit {RELEASE} from the history")
        archive = subprocess.run(["git", "archive", "--format=zip", RELEASE], cwd=ROOT, capture_output=True)
        if archive.returncode:
            pytest.skip(f"needs the commit {RELEASE}; in a shallow clone, run `git fetch --unshallow`")
        zipfile.ZipFile(io.BytesIO(archive.stdout)).extractall(folder)
        (folder / "templates").rename(folder / "generator/templates")  # As its wheel has them.
        self.folder = folder
        # Today's code is installed too, and the tests would pass if it answered in place of the release.
        assert self.python("import generator; print(generator.__file__)").startswith(str(folder))

    def python(self, script, *arguments, cwd=None):
        done = subprocess.run(
            [sys.executable, "-c", script, *arguments],
            cwd=cwd or self.folder,
            env=os.environ | {"PYTHONPATH": str(self.folder)},
            capture_output=True,
            text=True,
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    def gen(self, commands, cwd=None):
        """Runs the commands in turn. Their results have the same keys."""
        printed = self.python(COMMANDS, json.dumps(list(commands.values())), cwd=cwd)
        results = json.loads(printed.splitlines()[-1])
        return {name: Result(*result) for name, result in zip(commands, results, strict=True)}
