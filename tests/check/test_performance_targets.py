"""`performance_target` is a field of the job, though a compute sets it."""

import pytest

PROJECT = """
    project: shop
    compute:
      cheap: {serverless: {performance_target: STANDARD}}
      quick: {serverless: {performance_target: PERFORMANCE_OPTIMIZED}}
      plain: {serverless: }
    loads:
      a: {batch: x, sql: select 1, compute: %s}
      b: {batch: x, sql: %s, compute: %s}
"""


@pytest.mark.parametrize("other", ["quick", "plain"])
def test_two_in_one_job_are_refused(workdir, other):
    message = workdir.write({"project.yml": PROJECT % ("cheap", "select 1", other)}).refused()
    assert "a job has one `performance_target`, and the loads of `x_1` ask for" in message
    assert "PERFORMANCE_OPTIMIZED" in message and "STANDARD" in message


def test_the_default_agrees_with_performance_optimized(workdir):
    jobs = workdir.write({"project.yml": PROJECT % ("plain", "select 1", "quick")}).jobs()
    assert jobs["x_1"]["performance_target"] == "PERFORMANCE_OPTIMIZED"


def test_each_layer_can_have_its_own(workdir):
    jobs = workdir.write({"project.yml": PROJECT % ("cheap", "select * from a", "quick")}).jobs()
    assert [jobs[key]["performance_target"] for key in ("x_1", "x_2")] == ["STANDARD", "PERFORMANCE_OPTIMIZED"]
