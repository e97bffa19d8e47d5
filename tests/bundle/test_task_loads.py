"""`task` loads in backfills and with `dt`. The emitted jobs are run by the local runner's rules, without an engine."""

from datetime import UTC, datetime

import pytest

from generator.bundle.resolve import generated_jobs, read_bundle
from generator.runs.flow import FAILED, SUCCESS
from generator.runs.local.execution import Execution
from generator.runs.local.notebooks import Outcome

EXPORT = "task: {notebook_task: {notebook_path: /Workspace/export}}"
LANE = f"""
    project: shop
    batches: {{b: %s}}
    loads:
      first: {{batch: b, sql: select 1 a}}
      export: {{batch: b, depends_on: [first], backfill: false, {EXPORT}}}
      mail: {{batch: b, depends_on: [export], backfill: false, {EXPORT}}}
      last: {{batch: b, depends_on: [mail], sql: select 1 a}}
"""
ZONED = """
    project: shop
    workflows: {nightly: {schedule: {cron: "0 30 0 * * ?", time_zone: %s}}}
    batches: {b: {layout: flat, threads: unlimited}}
    loads:
      day-end: {batch: b, backfill: false, task: %s}
"""
SCRIPT = "{spark_python_task: {python_file: /Workspace/x.py, parameters: ['--day={{job.parameters.dt}}']}}"


def states(workdir, failing=None, **given):
    """Of the run and of each load. Every task that does work runs as a notebook here, so that any can fail."""
    bundle = workdir.path / "bundle_out"

    def notebook(file, *_):
        return Outcome(FAILED if file.name == failing else SUCCESS)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("generator.runs.local.execution.notebook_file", lambda task, _: bundle / task.key)
        execution = Execution(generated_jobs(read_bundle(bundle)), bundle, 1, notebook, report=lambda _: None)
        state = execution.to_its_end(execution.outermost("b", given, datetime.now(UTC), repairs=0))
    return state, {load: result.state for load, result in execution.results.items()}


@pytest.mark.parametrize("batch", ["{layout: flat, threads: 1}", "{layout: layers}", "{on_failure: continue}"])
def test_what_follows_a_load_that_sits_out_runs_but_not_what_follows_a_failure(workdir, batch):
    workdir.write({"project.yml": LANE % batch}).ok("validate")
    workdir.ok("build")
    order, blocked = ("first", "export", "mail", "last"), "upstream_failed"
    for failing, is_backfill, expected in [
        (None, "false", (SUCCESS, SUCCESS, SUCCESS, SUCCESS)),
        (None, "true", (SUCCESS, "skipped", "skipped", SUCCESS)),
        (None, "True", (SUCCESS, "skipped", "skipped", SUCCESS)),
        ("export", "false", (SUCCESS, FAILED, blocked, blocked)),
        ("first", "true", (FAILED, blocked, blocked, blocked)),
    ]:
        whole = FAILED if failing else SUCCESS
        assert states(workdir, failing, is_backfill=is_backfill) == (whole, dict(zip(order, expected, strict=True)))


def test_a_lane_that_continues_goes_on_after_a_load_that_sits_out_or_fails(workdir):
    project = f"""
        project: shop
        batches: {{b: {{on_failure: continue, threads: 1, backfill: false}}}}
        loads: {{one: {{batch: b, {EXPORT}}}, two: {{batch: b, backfill: true, {EXPORT}}}}}
    """
    assert workdir.write({"project.yml": project}).tasks()["two"]["run_if"] == "ALL_DONE"
    assert states(workdir, is_backfill="true") == (SUCCESS, {"one": "skipped", "two": SUCCESS})
    assert states(workdir, "one") == (FAILED, {"one": FAILED, "two": SUCCESS})


def test_branches_and_handlers_keep_their_meaning(workdir):
    project = f"""
        project: shop
        parameters: {{go: "yes"}}
        batches: {{b: {{layout: flat, threads: unlimited, backfill: false}}}}
        loads:
          ask: {{batch: b, task: {{condition_task: {{op: EQUAL_TO, left: "{{{{job.parameters.go}}}}", right: "yes"}}}}}}
          export: {{batch: b, depends_on: [{{load: ask, outcome: true}}], {EXPORT}}}
          after: {{batch: b, backfill: true, depends_on: [export], {EXPORT}}}
          handler: {{batch: b, backfill: true, depends_on: [export], run_if: ALL_FAILED, {EXPORT}}}
    """
    workdir.write({"project.yml": project}).ok("build")
    for failing, given, expected in [
        (None, {"is_backfill": "true"}, ["skipped", SUCCESS, "excluded"]),
        (None, {"is_backfill": "true", "go": "no"}, ["excluded", "excluded", "excluded"]),
        ("export", {}, [FAILED, "upstream_failed", SUCCESS]),
    ]:
        _, loads = states(workdir, failing, **given)
        assert [loads["export"], loads["after"], loads["handler"]] == expected


def test_the_preludes_count_towards_a_jobs_tasks(workdir, monkeypatch):
    monkeypatch.setattr("generator.analyze.preludes.MAX_TASKS", 6)
    loads = ", ".join(f"t{number}: {{batch: b, {EXPORT}}}" for number in range(5))
    jobs = workdir.write(
        {"project.yml": f"project: shop\nbatches: {{b: {{backfill: false}}}}\nloads: {{{loads}}}"}
    ).jobs()
    sizes = [len(job["tasks"]) for job in jobs.values() if job["tags"]["gen_role"] == "layer"]
    assert (max(sizes), sum(sizes)) == (6, 10)


def test_a_step_works_dt_out_only_where_databricks_cannot(workdir):
    def arguments(zone):
        tasks = workdir.write({"project.yml": ZONED % (zone, SCRIPT)}).tasks()
        return tasks["day-end"]["spark_python_task"]["parameters"], "gen_dt_for_day-end" in tasks

    assert arguments("UTC") == (["--day={{job.parameters.dt}}"], False)
    assert arguments("Europe/Berlin") == (["--day={{tasks.`gen_dt_for_day-end`.values.dt}}"], True)
    assert workdir.ok("validate").err == ""


@pytest.mark.engine
def test_a_task_gets_the_date_in_the_workflows_zone(workdir, local):
    project = f"""
        project: shop
        workflows: {{nightly: {{schedule: {{cron: "0 30 0 * * ?", time_zone: Europe/Berlin}}}}}}
        batches: {{b: {{layout: flat, threads: unlimited}}}}
        loads:
          march:
            batch: b
            task: {{condition_task: {{op: EQUAL_TO, left: "{{{{job.parameters.dt}}}}", right: "2026-03-01"}}}}
          export: {{batch: b, backfill: false, depends_on: [{{load: march, outcome: true}}], {EXPORT}}}
    """
    workdir.write({"project.yml": project})
    assert local.run(dt="2026-02-28T23:30:00.000").loads["export"].state == "not_run"
    assert local.run(dt="2026-02-28T22:30:00.000").loads["export"].state == "excluded"
    assert local.run(dt="2026-03-01", is_backfill="true").loads["export"].state == "skipped"


@pytest.mark.parametrize(
    ("task", "warning"),
    [
        (
            "{notebook_task: {notebook_path: /x, base_parameters: {dt: '{{job.parameters.dt}}'}}}",
            "the job's `dt` overrides this",
        ),
        (
            "{python_wheel_task: {package_name: p, entry_point: e, named_parameters: {size: big}}}",
            '`parameters: ["--size=big"]` gives it only these',
        ),
    ],
)
def test_parameters_that_are_pushed_down_are_warned_of(workdir, task, warning):
    assert warning in workdir.write({"project.yml": ZONED % ("Europe/Berlin", task)}).ok("build").err
    assert "gen_dt_for_day-end" not in workdir.tasks()


@pytest.mark.parametrize(
    ("name", "task", "message"),
    [
        ("gen_dt_for_x", SCRIPT, "reserved for a generated task"),
        ("x" * 81, SCRIPT, "its name can have 80 characters"),
        ("ask", "{condition_task: {op: EQUAL_TO, left: a, right: a}}", "a condition decides in a backfill too"),
    ],
)
def test_mistakes(workdir, name, task, message):
    assert message in workdir.write({"project.yml": (ZONED % ("UTC", task)).replace("day-end", name)}).refused()
