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
