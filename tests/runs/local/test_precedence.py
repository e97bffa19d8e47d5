"""On an equal name, Databricks lets a job's parameter beat a task's. A local run must do the same."""

import json

import pytest

pytestmark = pytest.mark.engine

PROJECT = """
    project: shop
    parameters: {region: of the job}
    loads:
      a: {raw_task: {notebook_task: {base_parameters: {region: of the task, size: of the task}}}}
"""
LOAD = """
    import json, pathlib

    def load(run):
        seen = {name: run.dbutils.widgets.get(name) for name in ("region", "size")}
        pathlib.Path("seen.json").write_text(json.dumps(seen))
"""


@pytest.mark.parametrize(("given", "region"), [({}, "of the job"), ({"region": "of the run"}, "of the run")])
def test_a_job_parameter_beats_the_tasks_own(workdir, local, given, region):
    workdir.write({"project.yml": PROJECT, "x/a.py": LOAD})
    local.run(**given)
    assert json.loads((workdir.path / "seen.json").read_text()) == {"region": region, "size": "of the task"}
