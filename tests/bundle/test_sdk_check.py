from generator.bundle.sdk_check import job_faults
from generator.model.api import api_types, types_of_installed_sdk


def test_the_list_of_api_fields_is_that_of_the_pinned_sdk():
    assert api_types() == types_of_installed_sdk(), "run `python -m generator.model.api`"


def test_what_the_sdk_would_drop_is_found_even_if_our_list_has_it(monkeypatch):
    monkeypatch.setitem(api_types()["JobSettings"], "withdrawn", "str")
    assert job_faults({"name": "a", "withdrawn": "x"}) == ["withdrawn: databricks-sdk does not take this"]


def test_validate_checks_each_target_with_its_variables_and_writes_nothing(workdir):
    settings = """
        project: shop
        variables: {workers: {default: 2}}
        targets: {prod: {variables: {workers: many}}}
        compute: {etl: {cluster: {policy_id: p, num_workers: "${var.workers}"}}}
        defaults: {compute: etl}
    """
    mine = "resources:\n  jobs:\n    mine: {name: mine, max_concurent_runs: 1}"
    said = workdir.write({"project.yml": settings, "b/a.sql": "select 1", "_resources/mine.yml": mine}).refused(
        "validate"
    )
    assert "mine.yml:3: the job `mine` in the target `dev`: max_concurent_runs: unknown key" in said
    assert (
        "the job `b_1` in the target `prod`: job_clusters.0.new_cluster.num_workers: `num_workers` must be a whole"
        in said
    )
    assert "`b_1` in the target `dev`" not in said
    assert not (workdir.path / "bundle_out").exists()
