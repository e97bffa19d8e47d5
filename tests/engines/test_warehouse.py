import subprocess

import pytest

from generator.diagnostics.problems import Refusal
from generator.engines.warehouse import Warehouse


def test_a_second_run_is_refused_until_the_first_ends(tmp_path):
    warehouse = Warehouse(tmp_path / "w")
    with warehouse.locked(), pytest.raises(Refusal, match=r"in use by another run \(process \d+\)"), warehouse.locked():
        pass
    with warehouse.locked():
        assert warehouse.next_run_id() == 1


def test_a_warehouse_keeps_itself_out_of_git(tmp_path):
    subprocess.run(["git", "init", "-q", tmp_path], check=True)
    with Warehouse(tmp_path / "w").locked():
        assert subprocess.check_output(["git", "-C", tmp_path, "status", "--porcelain"]) == b""


def test_a_folder_of_other_files_is_left_alone(tmp_path):
    (tmp_path / "notes.txt").touch()
    with pytest.raises(Refusal, match="holds other files"):
        Warehouse(tmp_path).create()
    assert [file.name for file in tmp_path.iterdir()] == ["notes.txt"]


@pytest.mark.parametrize("content", ["", "[]", '{"run_id": 1}'])
def test_a_damaged_note_is_named(tmp_path, content):
    (tmp_path / "runs").mkdir()
    (tmp_path / "runs" / "1.json").write_text(content)
    with pytest.raises(Refusal, match=r"1\.json: not the note of a run"):
        Warehouse(tmp_path).notes()
