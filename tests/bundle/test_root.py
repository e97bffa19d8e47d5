import pytest
import yaml

ROBOT, ADMINS = {"service_principal_name": "5f0c"}, {"group_name": "admins", "level": "CAN_MANAGE"}
MAY_RUN, MAY_MANAGE = ROBOT | {"level": "CAN_RUN"}, ROBOT | {"level": "CAN_MANAGE"}


@pytest.mark.parametrize(
    ("run_as", "stated", "granted"),
    [
        (ROBOT, [], [MAY_RUN]),
        (ROBOT, [ROBOT | {"level": "CAN_VIEW"}, ADMINS], [ADMINS, MAY_RUN]),
        (ROBOT, [MAY_MANAGE], [MAY_MANAGE]),
        ({"user_name": "${workspace.current_user.userName}"}, [], None),
    ],
)
def test_the_run_as_identity_can_read_the_bundle_and_start_its_jobs(workdir, run_as, stated, granted):
    settings = {"project": "shop", "targets": {"prod": {"run_as": run_as, "permissions": stated}}}
    workdir.write({"project.yml": yaml.safe_dump(settings), "b/a.sql": "select 1"}).ok("build")
    targets = yaml.safe_load(workdir.files()["databricks.yml"])["targets"]
    assert targets["prod"].get("permissions") == granted
    assert "permissions" not in targets["dev"]
