import subprocess

import pytest

from generator.diagnostics.problems import Refusal
from generator.engines.folder import WarehouseFolder


def test_a_second_run_is_refused_until_the_first_ends(tmp_path):
    warehouse = WarehouseFolder(tmp_path / "w")
    with warehouse.locked(), pytest.raises(Refusal, match=r"in use by another run \(process \d+\)"), warehouse.locked():
        pass
    with warehouse.locked():
        assert warehouse.listing() == []


def test_a_warehouse_keeps_itself_out_of_git(tmp_path):
    subprocess.run(["git", "init", "-q", tmp_path], check=True)
    with WarehouseFolder(tmp_path / "w").locked():
        assert subprocess.check_output(["git", "-C", tmp_path, "status", "--porcelain"]) == b""


def test_a_folder_of_other_files_is_left_alone(tmp_path):
    (tmp_path / "notes.txt").touch()
    with pytest.raises(Refusal, match="holds other files"):
        WarehouseFolder(tmp_path).create()
    assert [file.name for file in tmp_path.iterdir()] == ["notes.txt"]
