"""The one parser of `${...}` and `{{...}}`."""

import pytest

from generator.jobs.references import (
    BundleReference,
    DynamicValue,
    bundle_references,
    dynamic_values,
    dynamic_values_in,
    whole_bundle_reference,
    whole_dynamic_value,
)


def test_a_reference_that_is_never_closed_is_found_but_stands_for_nothing():
    assert bundle_references("${var.a}/${var.b") == [BundleReference("var.a"), BundleReference("var.b", closed=False)]
    assert whole_bundle_reference("${var.b") is None


@pytest.mark.parametrize(
    ("text", "job"),
    [("${resources.jobs.a-b.id}", "a-b"), ("${resources.jobs.a.name}", None), ("${resources.pipelines.a.id}", None)],
)
def test_only_a_jobs_id_names_a_job(text, job):
    assert whole_bundle_reference(text).job == job


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("{{ job.id }}-{{job.run_id}}", ["job.id", "job.run_id"]),
        ('{"a": {"b": {{job.id}}}}', ["job.id"]),
        ("{{{job.id}}}", ["job.id"]),
        ("{{ never closed {{job.id}}", ["job.id"]),
        ("{{secrets/${var.scope}/${var.key}}}", ["secrets/${var.scope}/${var.key}"]),
        ("{{" + "${a}" * 200, []),
    ],
)
def test_dynamic_values_are_found_among_other_braces(text, names):
    assert [found.name for found in dynamic_values(text)] == names


def test_two_values_are_not_one_whole_value():
    assert whole_dynamic_value("{{job.id}}{{job.id}}") is None
    assert whole_dynamic_value(" {{ job.parameters.`a.b` }}").parameter == "a.b"


def test_a_task_is_renamed_in_its_own_part_only():
    renamed = DynamicValue(" tasks.`task`.values.task ").of_task("new-task")
    assert str(renamed) == "{{ tasks.`new-task`.values.task }}"


def test_values_are_found_at_any_depth_and_whatever_json_would_escape():
    settings = {"a": [{"b": "{{\ttasks.count.values.größe}}"}, 3, None]}
    (found,) = dynamic_values_in(settings)
    assert (found.parts, found.is_task_value) == (("tasks", "count", "values", "größe"), True)
