"""The committed tree, installed as a user would install it: into a new environment, away from the checkout."""

import json
import os
import subprocess
import sys
import venv

import pytest

from tests.conftest import ROOT

pytestmark = pytest.mark.install


def run(*command, cwd):
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    done = subprocess.run(command, cwd=cwd, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def from_a_wheel(clone):
    run(sys.executable, "-m", "pip", "wheel", "--quiet", "--no-deps", "--wheel-dir", "dist", ".", cwd=clone)
    (wheel,) = (clone / "dist").glob("*.whl")
    return wheel.as_uri()


def from_git(clone):
    # Older versions of pip take no address without a host.
    return clone.as_uri().replace("file://", "git+file://localhost")


@pytest.mark.parametrize("address", [from_a_wheel, from_git])
def test_it_starts_builds_and_runs_a_project(tmp_path, address):
    clone, home, project = tmp_path / "clone", tmp_path / "environment", tmp_path / "my shop"
    run("git", "clone", "--quiet", ROOT, clone, cwd=tmp_path)
    venv.create(home, with_pip=True)
    programs = home / ("Scripts" if os.name == "nt" else "bin")
    pip = (programs / "python", "-m", "pip", "install", "--quiet", "--no-compile")
    run(*pip, "--constraint", clone / "constraints.txt", f"bundlegen[local] @ {address(clone)}", cwd=tmp_path)
    clone.rename(tmp_path / "gone")
    project.mkdir()

    def gen(*arguments):
        return run(programs / "gen", *arguments, cwd=project)

    for command in ("init", "build", "run", "validate"):
        gen(command)
    assert json.loads(gen("query", "--json", "select sum(revenue) as total from marts.revenue")) == [{"total": 225}]
    (project / "source.sql").write_text("create table a (id int primary key, b int references a)")
    gen("import", "tables", "source.sql")
    assert "8 loads" in gen("build")
