import pytest

PROJECT = """
    project: shop
    workflows:
      hourly: {batches: [b], notify: {mute: %s}}
      nightly: {batches: [b], notify: {mute: %s}}
    batches:
      b: {layout: %s, notify: {failure: {email: batch@example.com}}}
    loads:
      a: {batch: b, sql: select 1, notify: {failure: {email: load@example.com}}}
"""
CANCELED, SKIPPED = "no_alert_for_canceled_runs", "no_alert_for_skipped_runs"


@pytest.mark.parametrize("layout", ["flat", "layers"])
@pytest.mark.parametrize(
    ("hourly", "nightly", "muted"),
    [
        ("[canceled, skipped]", "[canceled]", {CANCELED}),
        ("[skipped]", "[canceled, skipped]", {SKIPPED}),
        ("[canceled]", "[]", set()),
    ],
)
def test_a_batch_of_two_workflows_is_muted_only_where_both_are(workdir, layout, hourly, nightly, muted):
    workdir.write({"project.yml": PROJECT % (hourly, nightly, layout)})
    assert set(workdir.jobs()["b"].get("notification_settings", {})) == muted
    assert set(workdir.tasks()["a"].get("notification_settings", {})) == muted


@pytest.mark.parametrize("layout", ["flat", "layers"])
def test_a_batchs_own_muting_reaches_its_loads(workdir, layout):
    project = PROJECT % ("[]", "[]", layout)
    workdir.write({"project.yml": project.replace("batch@example.com}", "batch@example.com}, mute: [skipped]")})
    assert workdir.tasks()["a"]["notification_settings"] == {SKIPPED: True}


DEFAULTS = """
    project: shop
    defaults:
      notify: {failure: {email: ops@example.com}, duration: {email: slow@example.com}, mute: [skipped]}
    targets: {dev: {defaults: {notify: null}}}
    batches: {b: {layout: flat, threads: unlimited}}
    loads:
      plain: {batch: b, sql: select 1 a}
      timed: {batch: b, sql: select 1 a, expected_duration: 5m, notify: {failure: {email: own@example.com}, mute: []}}
      silent: {batch: b, sql: select 1 a, notify: {failure: {}}}
      ask: {batch: b, task: {condition_task: {op: EQUAL_TO, left: a, right: a}}}
"""


def test_the_defaults_reach_every_load_event_by_event(workdir):
    job = workdir.write({"project.yml": DEFAULTS}).jobs("prod")["b"]
    tasks = {task["task_key"]: task for task in job["tasks"]}
    assert {key: task.get("email_notifications") for key, task in tasks.items()} == {
        "plain": {"on_failure": ["ops@example.com"]},
        "timed": {"on_failure": ["own@example.com"], "on_duration_warning_threshold_exceeded": ["slow@example.com"]},
        "silent": None,
        "ask": None,
    }
    assert tasks["plain"]["notification_settings"] == {SKIPPED: True}
    assert "notification_settings" not in tasks["timed"]
    assert "email_notifications" not in job
    assert "email_notifications" not in workdir.tasks("dev")["plain"]


def test_the_defaults_are_checked_like_a_loads_own(workdir):
    workdir.write(
        {"project.yml": DEFAULTS, "more.yml": "workflows: {w: {notify: {failure: {email: ops@example.com}}}}"}
    )
    [warning] = workdir.ok("build").err.splitlines()
    assert "project.yml:3: warning: ops@example.com also hears of this failure from `w`" in warning
    workdir.write({"project.yml": DEFAULTS.replace("expected_duration: 5m, ", "")})
    assert "fires for loads that have `expected_duration`, and none has" in workdir.refused()
