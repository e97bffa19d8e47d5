"""Several developers in one workspace and catalog."""

import pytest

from generator.bundle.resolve import read_bundle, resolve_bundle
from generator.jobs.current_user import SHORT_NAME, user_values


def test_each_developer_of_a_new_project_has_their_own_schemas(workdir):
    workdir.ok("init", "shop")
    workdir.ok("build")
    files = read_bundle(workdir.path / "bundle_out")
    for target, user, prefix in [
        ("dev", "Ada.King@x.org", "ada_king_"),
        ("dev", "bo@x.org", "bo_"),
        ("prod", "bo", ""),
    ]:
        bundle = resolve_bundle(files, target, user_values(user))
        for job in bundle["resources"]["jobs"].values():
            assert {"name": "gen_schema_prefix", "default": prefix} in job["parameters"]
        # In development mode, the CLI names jobs after their user and deploys them to the user's home folder.
        assert (bundle["mode"], "workspace" in bundle) == (("development", False) if prefix else ("production", True))


def test_a_project_that_names_no_prefix_gets_none(workdir):
    workdir.write({"project.yml": "project: shop", "x/a.sql": "select 1 a"}).ok("build")
    assert b"schema_prefix" not in b"".join(read_bundle(workdir.path / "bundle_out").values())


def test_a_service_principals_short_name_is_from_its_display_name():
    assert user_values("5f0c6a52-1d3e-4b7a-9c21-8e4f6a0b3d97", "CI - Shop")[SHORT_NAME.name] == "ci_shop"
    assert user_values("ada@example.com", "Ada King")[SHORT_NAME.name] == "ada"


@pytest.mark.parametrize(
    ("targets", "code", "message"),
    [
        ("dev: {schema_prefix: '${workspace.current_user.userName}_'}", 2, "holds the dots of an e-mail address"),
        ("dev: {catalog: '${workspace.current_user.displayName}'}", 2, "holds spaces"),
        ("prod: {schema_prefix: '${workspace.current_user.short_name}_'}", 0, "all deploy over one copy of its jobs"),
    ],
)
def test_mistakes(workdir, targets, code, message):
    workdir.write({"project.yml": f"project: shop\ntargets:\n  {targets}", "x/a.sql": "select 1 a"})
    result = workdir.gen("build")
    assert (result.code, message in result.err) == (code, True), result.err


@pytest.mark.engine
def test_local_tables_stay_where_they_are_when_a_project_takes_a_personal_prefix(workdir, local):
    project = "project: shop\nloads: {a: {store: slice}}\n"
    workdir.write({"project.yml": project, "x/a.sql": "select :dt as day", "y/b.sql": "select count(*) n from x.a"})
    local.run(dt="2026-03-01")
    workdir.write({"targets.yml": f"targets: {{dev: {{schema_prefix: 'dev_{SHORT_NAME}_'}}}}"})
    local.run(dt="2026-03-02")
    assert local.rows("select n from y.b") == [(2,)]
