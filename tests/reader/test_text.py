"""Metadata as people save it, and the limits on what is read."""

import pytest

from generator.model import limits

PROJECT = {
    "project.yml": "project: shop\nloads:\n  b:\n    batch: marts\n    sql: |\n      select *\n      from a\n",
    "marts/a.sql": "select 1 as id,\n  'Größe' as size\n",
    "marts/p.py": "def load(run):\n    pass\n",
}


@pytest.mark.parametrize(
    "saved",
    [
        lambda text: b"\xef\xbb\xbf" + text.encode(),
        lambda text: text.replace("\n", "\r\n").encode(),
        lambda text: text.rstrip("\n").encode(),
        lambda text: (text + "\n\n").encode(),
    ],
    ids=["bom", "crlf", "no last newline", "blank lines"],
)
def test_how_a_file_is_saved_changes_nothing(workdir, saved):
    workdir.write(PROJECT).ok("build")
    workdir.write({name: saved(text) for name, text in PROJECT.items()}).ok("build", "--check")


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "utf-16-le"])
def test_another_encoding_is_named_as_the_cause(workdir, encoding):
    said = workdir.write(PROJECT | {"marts/a.sql": PROJECT["marts/a.sql"].encode(encoding)}).refused()
    assert said.startswith("metadata/marts/a.sql:")
    assert said.endswith("save the file as UTF-8\n")


def test_anchors_merge_keys_and_several_documents(workdir):
    text = """
        project: shop
        loads:
          a: &usual {batch: b, sql: select 1, retries: 2, timeout: 1h}
          c: {<<: *usual, retries: 3}
        ---
        loads:
          d: {batch: b, sql: select 1, depends_on: a, thread: }
    """
    tasks = workdir.write({"project.yml": text}).tasks()
    assert [(tasks[name].get("max_retries"), tasks[name].get("timeout_seconds")) for name in "acd"] == [
        (2, 3600),
        (3, 3600),
        (None, None),
    ]


def test_private_files_hold_no_loads(workdir):
    junk = {"marts/_draft.sql": "nonsense", "_old/x.yml": "{", ".idea/y.yml": "{", "marts/notes.md": "text"}
    assert {"a", "b", "p"} == {
        key for key, task in workdir.write(PROJECT | junk).tasks().items() if "notebook_task" in task
    }


def test_a_missing_folder_is_named(workdir):
    assert workdir.refused("build", "--metadata", "nowhere").startswith("nowhere:1: there is no such folder")


def test_deep_nesting_is_refused(workdir):
    assert "nested more than 50 deep" in workdir.write({"project.yml": "project: " + "[" * 60 + "]" * 60}).refused()
    assert "nest" in workdir.write({"project.yml": "project: " + "[" * 200_000}).refused()


@pytest.mark.parametrize("opening", ["(", "array<", "not "])
def test_deeply_nested_sql_is_refused(workdir, opening):
    said = workdir.write(PROJECT | {"marts/a.sql": "select cast(1 as " + opening * 50_000}).refused()
    assert said.startswith("metadata/marts/a.sql:1: ")


def test_an_alias_bomb_is_refused(workdir, monkeypatch):
    monkeypatch.setattr("generator.reader.yaml_text.MAX_ALIASED_VALUES", 5_000)
    bomb = "a0: &a0 x\n" + "".join(f"a{n}: &a{n} [{', '.join([f'*a{n - 1}'] * 9)}]\n" for n in range(1, 30))
    assert "project.yml:5: aliases expand this file" in workdir.write({"project.yml": bomb}).refused()


def test_a_huge_file_is_refused_unread(workdir):
    with (workdir.write(PROJECT).path / "metadata/huge.yml").open("wb") as file:
        file.truncate(limits.MAX_FILE_BYTES + 2**20)
    assert "huge.yml:1: this file has 33 MiB, and the limit is 32" in workdir.refused()


def test_too_many_loads_are_refused(workdir, monkeypatch):
    monkeypatch.setattr("generator.reader.folder.MAX_LOADS", 2)
    assert "at most 2 loads" in workdir.write(PROJECT).refused()
