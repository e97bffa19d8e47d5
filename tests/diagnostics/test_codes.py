"""Programs can rely on a problem's code: `gen validate --json` prints it, and the docs explain it."""

import json
import re

import pytest

from generator.diagnostics.codes import Code
from tests.conftest import ROOT

PAGE = (ROOT / "docs/problems.md").read_text(encoding="utf-8")
CLUSTER = "spark_version: 17.3.x-scala2.13, node_type_id: m5d.large, num_workers: 1"


def validated(workdir, settings, files=None):
    workdir.write({"project.yml": f"project: shop\n{settings}\n", "marts/a.sql": "select 1 as id", **(files or {})})
    return workdir.gen("validate", "--json")


def test_the_docs_list_every_code_once():
    assert sorted(re.findall(r"^\| `([a-z-]+)` \|", PAGE, re.MULTILINE)) == sorted(Code)


def test_every_code_is_reported_somewhere():
    source = "".join(file.read_text(encoding="utf-8") for file in (ROOT / "generator").rglob("*.py"))
    assert set(re.findall(r"\bCode\.([A-Z_]+)\b", source)) == set(Code.__members__)


def test_an_error_is_printed_as_the_docs_show(workdir):
    result = validated(workdir, "defaults: {retrys: 2}")
    shown = PAGE.partition("$ gen validate --json\n")[2].partition("```")[0]
    assert (result.code, result.out) == (2, shown)
    assert result.err == "metadata/project.yml:2: unknown key `retrys`; did you mean `retries`?\n"


def test_a_warning_leaves_the_project_valid(workdir):
    result = validated(workdir, "batches: {spare: {}}")
    answer = json.loads(result.out)
    assert (result.code, answer["valid"]) == (0, True)
    assert [(problem["code"], problem["severity"]) for problem in answer["problems"]] == [("idle-batch", "warning")]


def test_a_clean_project_has_no_problems(workdir):
    assert json.loads(validated(workdir, "").out) == {"valid": True, "problems": []}


@pytest.mark.parametrize(
    ("settings", "codes"),
    [
        ("defaults: [", ["invalid-yaml"]),
        ("defaults: {retries: 1, retries: 2}", ["defined-twice"]),
        ("defaults: {retries: often}", ["invalid-value"]),
        ("defaults: {raw_task: {max_retrys: 1}}", ["unknown-key"]),
        ("defaults: {raw_task: {task_key: x}}", ["invalid-api-field"]),
        ("git: {provider: gitHub, branch: main}", ["missing-key"]),
        # The misspelt key is the missing one, so there is one problem and not two.
        ("git: {provider: gitHub, branch: main, urll: 'https://example.com/x'}", ["unknown-key"]),
        ("git: {provider: gitHub, branch: main, zzz: 1}", ["missing-key", "unknown-key"]),
        # A user's text that reads like one of our hints changes nothing.
        ("git: {provider: gitHub, branch: main, did you mean: 1}", ["missing-key", "unknown-key"]),
        ("compute: {x: {serverless: {}, existing_cluster_id: abc}}", ["conflicting-keys"]),
        (f"compute: {{x: {{cluster: {{{CLUSTER}}}, azure_storage: {{lake: abc}}}}}}", ["secret-in-clear"]),
        (f"compute: {{x: {{cluster: {{{CLUSTER}}}, spark_conf: {{my.password: abc}}}}}}", ["secret-in-clear"]),
        ("workflows: {w: {schedule: {cron: '0 2 * * *'}}}", ["invalid-schedule"]),
        ("workflows: {two words: {}}", ["invalid-name"]),
        ("parameters: {dt: x}", ["reserved-name"]),
        ("targets: {dev: {compute: {x: {serverless: {}}}}}", ["unknown-compute"]),
        ("targets: {dev: {defaults: {threads: 2}}}", ["not-overridable"]),
        ("loads: {a: {depends_on: b}, b: {batch: marts, sql: select 1, depends_on: a}}", ["cycle"]),
        ("loads: {a: {thread: 9}}", ["impossible-pin"]),
        ("loads: {a: {thread: 1, own_thread: true}}", ["conflicting-keys"]),
    ],
)
def test_each_kind_of_mistake_has_its_code(workdir, settings, codes):
    problems = json.loads(validated(workdir, settings).out)["problems"]
    assert sorted(problem["code"] for problem in problems) == codes


def test_batches_that_wait_for_each_other_have_their_own_code(workdir):
    files = {"other/b.sql": "select id from marts.a", "marts/c.sql": "select id from other.b"}
    [problem] = json.loads(validated(workdir, "", files).out)["problems"]
    assert (problem["path"], problem["code"]) == ("metadata/marts/c.sql", "batch-cycle")
