"""A run that starts before midnight has one `dt`, whichever job works out the dynamic defaults."""

from datetime import UTC, datetime

import pytest

from generator.bundle.resolve import generated_jobs, read_bundle
from generator.runs.flow import SUCCESS
from generator.runs.local.context import JobContext
from generator.runs.local.execution import Execution
from generator.runs.local.notebooks import Outcome
from generator.runtime.settings import JobParameters, read_values
from tests.runtime.conftest import widgets

PROJECT = """
    project: shop
    workflows: {nightly: {schedule: {cron: "0 59 23 * * ?", time_zone: %s}}}
    batches: {staging: {}, marts: {layout: flat}}
    loads:
      a: {batch: staging, sql: select 1 as id}
      b: {batch: staging, sql: select * from staging.a}
      c: {batch: marts, sql: select * from staging.b}
"""


@pytest.fixture(params=["in the parent", "in each sub-job"])
def defaults_worked_out(request, monkeypatch):
    """A sub-job's clock shows today, long after the run's trigger."""
    passed_to = JobContext.passed_to

    def without_dynamic_defaults(run, attempt, own):
        values = passed_to(run, attempt, own)
        if attempt.task.job_call:
            values = {name: value for name, value in values.items() if "{{" not in run.job.parameters.get(name, "")}
        return values

    if request.param == "in each sub-job":
        monkeypatch.setattr(JobContext, "passed_to", without_dynamic_defaults)


@pytest.mark.usefixtures("defaults_worked_out")
@pytest.mark.parametrize(
    ("job", "zone", "given", "dt", "row_audit_id"),
    [
        ("nightly", "UTC", {}, "2026-02-28", "7"),
        ("nightly", "Asia/Tokyo", {}, "2026-03-01", "7"),
        ("staging", "UTC", {}, "2026-02-28", "7"),
        ("marts", "UTC", {}, "2026-02-28", "7"),
        ("nightly", "Asia/Tokyo", {"dt": "2025-01-01", "row_audit_id": "a|b"}, "2025-01-01", "a|b"),
    ],
)
def test_every_load_has_the_values_of_the_outermost_run(workdir, job, zone, given, dt, row_audit_id):
    workdir.write({"project.yml": PROJECT % zone}).ok("build")
    bundle, seen = workdir.path / "bundle_out", {}

    def notebook(file, values, _):
        parameters = JobParameters(widgets(**values), {})
        read = read_values(parameters, ())
        seen[file.stem] = (read["dt"], read["row_audit_id"], parameters.get("gen_repair"))
        return Outcome(SUCCESS)

    jobs = generated_jobs(read_bundle(bundle))
    execution = Execution(jobs, bundle, 7, notebook, report=lambda _: None)
    execution.to_its_end(execution.outermost(job, given, datetime(2026, 2, 28, 23, 59, tzinfo=UTC), repairs=2))
    assert seen == dict.fromkeys(jobs.loads_of(job), (dt, row_audit_id, "2"))


def test_a_run_that_files_start_takes_its_start_time(workdir):
    project = """
        project: shop
        workflows:
          files: {batches: [x], grain: day, trigger: {file_arrival: {url: /Volumes/shop/raw/in/}}}
          daily: {batches: [y], trigger: {periodic: {interval: 1, unit: days}}}
    """
    jobs = workdir.write({"project.yml": project, "x/a.sql": "select 1 a", "y/b.sql": "select 1 b"}).jobs()
    for keys, time in (("files x x_1", "start_time"), ("daily y y_1", "trigger.time")):
        for key in keys.split():
            assert jobs[key]["parameters"][0] == {"name": "dt", "default": "{{job." + time + ".iso_date}}"}
