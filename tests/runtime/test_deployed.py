"""A record names the deployed commit, though no job's settings hold it."""

import json

import pytest


@pytest.mark.parametrize(
    ("bundle", "commit", "warns"),
    [
        ({"git": {"commit": "abc123"}}, "abc123", False),
        ({"git": {}}, None, False),
        ([], None, True),
        (None, None, True),
    ],
)
def test_the_commit_comes_from_the_notes_of_the_deploy(block, tmp_path, capsys, bundle, commit, warns):
    if bundle is not None:
        (tmp_path / "metadata.json").write_text(json.dumps({"config": {"bundle": bundle}}))
    with block(job={"gen_state": str(tmp_path)}) as run:
        pass
    assert (run.record.status, run.record.commit) == ("success", commit)
    assert ("names no commit" in capsys.readouterr().err) == warns


def test_a_new_commit_changes_only_the_jobs_whose_tasks_ask_for_it(workdir):
    settings = """
        project: shop
        batches: {asks: {}}
        workflows: {one: {batches: [asks]}, two: {batches: [b]}}
        loads:
          export:
            batch: asks
            task: {spark_python_task: {python_file: /Workspace/x.py, parameters: ["{{job.parameters.gen_commit}}"]}}
    """
    jobs = workdir.write({"project.yml": settings, "b/a.sql": "select 1"}).jobs()
    assert {key for key, job in jobs.items() if "bundle.git" in str(job)} == {"one", "asks", "asks_1"}
    assert {"name": "gen_commit", "default": ""} in jobs["b_1"]["parameters"]
    assert {"name": "gen_state", "default": "${workspace.state_path}"} in jobs["b_1"]["parameters"]
    jobs = workdir.write({"b/p.py": "def load(run): print(run.dbutils.widgets.get('gen_commit'))"}).jobs()
    assert {"name": "gen_commit", "default": "${bundle.git.commit}"} in jobs["b_1"]["parameters"]
