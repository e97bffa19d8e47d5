import itertools
import os
import shutil
import subprocess

import pytest

from generator.bundle.manifest import MANIFEST, content_digest
from tests.conftest import GEN

PROJECT = {"project.yml": "project: shop", "staging/a.sql": "select 1", "marts/b.sql": "select * from staging.a"}


@pytest.fixture
def out(workdir):
    workdir.write(PROJECT).ok("build")
    return workdir.path / "bundle_out"


def test_only_changed_files_are_touched(workdir, out):
    for path in workdir.files():
        os.utime(out / path, (0, 0))
    workdir.write({"staging/a.sql": "select 2"}).ok("build")
    assert {path for path in workdir.files() if (out / path).stat().st_mtime} == {
        ".gen-manifest",
        "notebooks/staging/a.py",
    }


def test_a_failed_build_changes_nothing(workdir, out):
    before = workdir.files()
    workdir.write({"staging/a.sql": "select 2", "marts/b.sql": "select * from nowhere"}).refused()
    assert workdir.files() == before


def test_our_stale_files_go_and_others_stay(workdir, out):
    theirs = {
        "resources/mine.yml": b"resources: {}",
        "notebooks/staging/copy.py": (out / "notebooks/staging/a.py").read_bytes(),
    }
    workdir.write(theirs, under="bundle_out")
    shutil.rmtree(workdir.path / "metadata/marts")
    said = workdir.ok("build").err
    assert "delete the job `marts` and its run history (dev, prod)" in said
    assert "`marts_1`" in said
    assert "staging" not in said
    assert not (out / "resources/marts.yml").exists()
    assert not (out / "notebooks/marts").exists()
    assert theirs.items() <= workdir.files().items()
    workdir.ok("build", "--check")


def test_a_job_that_one_target_loses_is_named(workdir, out):
    said = workdir.write({"more.yml": "batches: {marts: {targets: [dev]}}"}).ok("build").err
    assert "the job `marts` and its run history (prod)" in said


def test_a_stale_file_that_was_edited_is_kept(workdir, out):
    (out / "notebooks/marts/b.py").write_text("mine now")
    shutil.rmtree(workdir.path / "metadata/marts")
    assert "b.py:1: warning: no longer generated, but kept" in workdir.ok("build").err
    assert (out / "notebooks/marts/b.py").read_text() == "mine now"


@pytest.mark.parametrize("path", ["databricks.yml", "notebooks"])
def test_a_foreign_file_is_not_overwritten(workdir, path):
    workdir.write(PROJECT).write({path: "mine"}, under="bundle_out")
    assert workdir.refused().startswith(f"bundle_out/{path}:1: `gen build` did not write this")
    assert workdir.files() == {path: b"mine"}


def test_the_manifest_cannot_lead_out_of_the_folder(workdir, out):
    outside = workdir.write({"keep.txt": "keep"}, under="elsewhere").path / "elsewhere/keep.txt"
    with (out / MANIFEST).open("a") as manifest:
        manifest.writelines(f"{content_digest(b'keep')} {path}\n" for path in ("../elsewhere/keep.txt", outside))
    workdir.ok("build")
    assert outside.read_text() == "keep"


def test_a_manifest_with_a_merge_conflict_is_mended(workdir, out):
    manifest = out / MANIFEST
    good = manifest.read_text()
    manifest.write_text(f"<<<<<<< ours\n{good}=======\n{good}>>>>>>> theirs\n")
    workdir.ok("build")
    assert manifest.read_text() == good


def test_the_bundle_cannot_be_inside_the_metadata(workdir):
    assert "inside the metadata folder" in workdir.write(PROJECT).refused("build", "--out", "metadata/out")


def test_check_names_each_difference_and_writes_nothing(workdir, out):
    workdir.ok("build", "--check")
    (out / "databricks.yml").unlink()
    (out / "resources/staging.yml").write_text("edited")
    shutil.rmtree(workdir.path / "metadata/marts")
    before = workdir.write({"staging/a.sql": "select 2"}).files()
    result = workdir.gen("build", "--check")
    assert result.code == 1
    assert result.err.splitlines() == [
        "bundle_out/databricks.yml:1: missing",
        "bundle_out/notebooks/marts/b.py:1: left over",
        "bundle_out/notebooks/staging/a.py:1: stale",
        "bundle_out/resources/all_batches.yml:1: stale",
        "bundle_out/resources/marts.yml:1: left over",
        "bundle_out/resources/staging.yml:1: hand-edited",
    ]
    assert workdir.files() == before
    assert "staging.yml:1: warning: overwriting edits made by hand" in workdir.ok("build").err


class Killed(BaseException):
    pass


def test_after_a_build_is_killed_at_any_point_the_next_one_recovers(workdir, out, monkeypatch):
    """The next build has other metadata again, so it must also clear up what the killed one had begun."""
    first, replace = workdir.files(), os.replace
    for survived in itertools.count():
        calls = itertools.count()

        def dying(source, destination, calls=calls, survived=survived):
            if next(calls) == survived:
                raise Killed
            replace(source, destination)

        workdir.write({"new/c.sql": "select 3", "staging/a.sql": "select 2"})
        with monkeypatch.context() as patch:
            patch.setattr(os, "replace", dying)
            try:
                workdir.ok("build")
                break
            except Killed:
                pass
        shutil.rmtree(workdir.path / "metadata/new")
        assert "by hand" not in workdir.write(PROJECT).ok("build").err
        assert workdir.files() == first
    assert survived > 4


def test_renaming_the_project_warns(workdir, out):
    assert "leaves those of `shop` running" in workdir.write({"project.yml": "project: store"}).ok("build").err


def test_a_foreign_file_cannot_reuse_a_job_key(workdir, out):
    workdir.write({"resources/mine.yml": "resources: {jobs: {marts: {name: mine}}}"}, under="bundle_out")
    assert "mine.yml:1: this file is not generated, and defines the job `marts` again" in workdir.refused("validate")


def test_a_build_waits_for_one_that_is_writing(workdir, out, monkeypatch):
    """The first stops between two files, and the second starts then, from other metadata."""
    workdir.write({**PROJECT, "staging/a.sql": "select 3", "new/c.sql": "select 4"}, under="other")
    workdir.write({"staging/a.sql": "select 2", "marts/b.sql": "select 1 from staging.a"})
    compiled = "import fcntl; lock = fcntl.flock; fcntl.flock = lambda *a: (print('locking', flush=True), lock(*a)); "
    others, replace = [], os.replace

    def interleaved(source, destination):
        if str(destination).endswith("b.py"):
            command = [*GEN[:-1], compiled + GEN[-1], "build", "--metadata", "other"]
            others.append(subprocess.Popen(command, stdout=subprocess.PIPE, text=True))
            assert others[0].stdout.readline() == "locking\n"
            with pytest.raises(subprocess.TimeoutExpired):
                others[0].wait(0.5)
        replace(source, destination)

    with monkeypatch.context() as patch:
        patch.setattr(os, "replace", interleaved)
        workdir.ok("build")
    others[0].communicate(timeout=60)
    assert others[0].returncode == 0
    workdir.ok("build", "--check", "--metadata", "other")


def named(result):
    return {line.partition(":")[0] for line in result.err.splitlines() if "not in .gen-manifest" in line}


@pytest.mark.parametrize("remains", [None, b"", b"\xff\xfe\x00"], ids=["deleted", "emptied", "garbled"])
def test_without_a_manifest_the_stale_files_are_named(workdir, remains):
    code = "def load(run):\n    pass\n"
    workdir.write({**PROJECT, "_lib/taxes.py": "RATE = 1", "marts/p.py": code, "staging/q.py": code}).ok("build")
    out = workdir.path / "bundle_out"
    (out / MANIFEST).unlink()
    if remains is not None:
        (out / MANIFEST).write_bytes(remains)
    for folder in ("marts", "_lib"):
        shutil.rmtree(workdir.path / "metadata" / folder)
    # An upgrade changes the runtime, whose files have no comment that marks them.
    workdir.write({"lib/genrun/run.py": "older", "lib/genrun/gone.py": "older"}, under="bundle_out")
    workdir.write({"staging/q.py": code + "    pass\n"})

    marked = ["resources/marts.yml", "notebooks/marts/b.py", "notebooks/marts/p.py", "lib/genloads/marts/p.py"]
    marked = {f"bundle_out/{path}" for path in (*marked, "lib/genrun/gone.py")}
    assert named(workdir.gen("build", "--check")) == marked | {"bundle_out/lib/taxes.py"}
    built = workdir.ok("build")
    assert named(built) == marked | {"bundle_out/lib/taxes.py"}
    assert "by hand" not in built.err

    checked = workdir.gen("build", "--check")
    assert (checked.code, named(checked)) == (1, marked)
    for path in marked:
        (workdir.path / path).unlink()
    assert workdir.ok("build", "--check").err == ""


def test_a_manifest_that_lost_a_line_hides_no_job(workdir, out):
    lines = (out / MANIFEST).read_text().splitlines(keepends=True)
    (out / MANIFEST).write_text("".join(line for line in lines if "resources/marts.yml" not in line))
    shutil.rmtree(workdir.path / "metadata/marts")
    assert named(workdir.ok("build")) == {"bundle_out/resources/marts.yml"}


def test_without_a_manifest_a_changed_copy_is_not_overwritten(workdir, out):
    workdir.write({"_lib/taxes.py": "RATE = 1"}).ok("build")
    (out / MANIFEST).unlink()
    assert "taxes.py:1: .gen-manifest is lost" in workdir.write({"_lib/taxes.py": "RATE = 2"}).refused()


def test_a_runtime_that_is_not_committed(workdir, out):
    def git(*arguments):
        return subprocess.run(["git", *arguments], check=True, capture_output=True, text=True).stdout

    committed = workdir.files()
    workdir.write({"more.yml": "commit_runtime: false"}).ok("build")
    built = workdir.files()
    git("init")
    git("add", "bundle_out")
    assert "genrun" not in git("ls-files") + built[MANIFEST].decode()

    git("clean", "-fdx", "bundle_out")  # As in a fresh clone.
    assert "run `gen build` before you deploy" in workdir.ok("build", "--check").out
    workdir.ok("build")
    assert workdir.files() == built

    workdir.write({"lib/genrun/run.py": "older", "lib/genrun/gone.py": "older"}, under="bundle_out")
    assert "warning" not in workdir.ok("build").err
    assert workdir.files() == built

    (workdir.path / "metadata/more.yml").unlink()
    workdir.ok("build")
    assert workdir.files() == committed
