import pytest

from generator.diagnostics.problems import Refusal
from generator.runs.workspace.client import signed_in
from tests.stand_in import NO_ANSWER


def refusal(work=lambda client: None, **options):
    with pytest.raises(Refusal) as caught, signed_in(**options) as client:
        work(client)
    assert "\n" not in str(caught.value)
    assert "dummy" not in str(caught.value)
    return str(caught.value)


def test_no_credentials(stand_in, monkeypatch):
    monkeypatch.delenv("DATABRICKS_TOKEN")
    assert refusal().startswith("cannot sign in to Databricks (cannot configure default credentials); run `databricks")


def test_a_token_that_the_workspace_refuses(stand_in, monkeypatch):
    monkeypatch.setenv("DATABRICKS_TOKEN", "expired")
    assert refusal().startswith(f"cannot sign in to {stand_in.host} (Credential was not sent")


@pytest.mark.parametrize(
    ("fault", "said"),
    [
        (403, "no permission on HOST: fault 403"),
        (401, "HOST no longer takes the credentials (fault 401); sign in again"),
        (500, "HOST answered with an error: fault 500"),
        (429, "HOST answered with an error: fault 429"),
        (NO_ANSWER, "HOST cannot be reached: "),
    ],
)
def test_a_lasting_fault_is_one_line(stand_in, fault, said):
    stand_in.faults["jobs/get"] = [fault] * 400
    assert refusal(lambda client: client.jobs.get(1)).replace(stand_in.host, "HOST").startswith(said)


def test_passing_faults_are_outlasted(stand_in):
    stand_in.jobs[1] = {"name": "mine"}
    stand_in.faults["jobs/get"] = [429, 500, 502, NO_ANSWER, 503, 504]
    with signed_in() as client:
        assert client.jobs.get(1).settings.name == "mine"
    assert len(stand_in.sent("jobs/get")) == 7


@pytest.fixture
def profiles(stand_in, tmp_path, monkeypatch):
    file = tmp_path / "databrickscfg"
    other = stand_in.host.replace("127.0.0.1", "localhost")
    file.write_text(f"[DEFAULT]\nhost = {other}\ntoken = other\n\n[mine]\nhost = {stand_in.host}/\ntoken = dummy\n")
    monkeypatch.setenv("DATABRICKS_CONFIG_FILE", str(file))
    monkeypatch.delenv("DATABRICKS_HOST")
    monkeypatch.delenv("DATABRICKS_TOKEN")


def test_a_targets_host_picks_its_profile(stand_in, profiles):
    with signed_in(stand_in.host) as client:
        assert client.config.profile == "mine"


def test_credentials_of_another_workspace_are_never_sent(stand_in, profiles, monkeypatch):
    assert "but the profile `DEFAULT` names http://localhost" in refusal(host=stand_in.host, profile="DEFAULT")
    monkeypatch.setenv("DATABRICKS_HOST", stand_in.host.replace("127.0.0.1", "localhost"))
    assert "but DATABRICKS_HOST names http://localhost" in refusal(host=stand_in.host)
    assert stand_in.requests == []


def test_an_unknown_profile(profiles):
    assert "has no nope profile" in refusal(profile="nope")
