import pytest

from generator.diagnostics.problems import Refusal
from generator.engines.folder import WarehouseFolder
from generator.runs.local.notes import RunNotes


@pytest.mark.parametrize("content", ["", "[]", '{"run_id": 1}'])
def test_a_damaged_note_is_named(tmp_path, content):
    (tmp_path / "runs").mkdir()
    (tmp_path / "runs" / "1.json").write_text(content)
    with pytest.raises(Refusal, match=r"1\.json: not the note of a run"):
        RunNotes(WarehouseFolder(tmp_path)).all()
