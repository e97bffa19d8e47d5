import json
import re

import jsonschema
import pytest
import yaml

from generator.loads import KINDS
from generator.reader.reference import reference_text
from generator.reader.schema import schema_text
from tests.conftest import ROOT

FOLDERS = [ROOT / "metadata", *sorted(ROOT.glob("examples/*/metadata"))]


@pytest.fixture(scope="module")
def validator():
    return jsonschema.Draft7Validator(json.loads(schema_text()))


def faults(validator, text):
    documents = [json.loads(json.dumps(document, default=str)) for document in yaml.safe_load_all(text)]
    return [error.json_path for document in documents for error in validator.iter_errors(document)]


def test_it_is_a_valid_schema(validator):
    validator.check_schema(validator.schema)


@pytest.mark.parametrize("folder", FOLDERS, ids=lambda folder: folder.parent.name)
def test_it_accepts_the_sample_and_the_examples(validator, folder):
    files = [file for file in folder.rglob("*.y*ml") if "/_" not in f"/{file.relative_to(folder).as_posix()}"]
    assert files
    assert {file: faults(validator, file.read_text(encoding="utf-8")) for file in files} == {file: [] for file in files}


TASK = "{notebook_task: {notebook_path: /x, base_parameters: {a: 1}}, max_retries: '2', timeout_seconds: '${var.t}'}"


@pytest.mark.parametrize(
    "text",
    [
        "",
        "loads:",
        "external: raw.*",
        "parameters: {year: 2026, on_hold: true, since: 2026-03-01}",
        "targets: {prod: off, dev: }",
        "targets: {prod: {loads: {a: {retries: 2, timeout: null}}, run_records: off}}",
        "defaults: {threads: unlimited, retries: '2', queue: 'yes', timeout: 90, libraries: six}",
        "compute: {light: {serverless: }, other: {serverless: true}}",
        "workflows: {w: {grain: hour, trigger: {periodic: {interval: 1, unit: HOURS}}}}",
        "loads: {a: {store: merge, key: id, expect: {not_null: id}}}",
        "loads: {b: {batch: marts, sql: select 1, depends_on: a}, c: {batch: marts, sql: select 1, depends_on: [a]}}",
        f"variables: {{t: }}\nloads: {{b: {{batch: marts, task: {TASK}}}}}",
        "loads: {s: {batch: marts, stage: {json: /x, columns: {id: int, n: {type: int, from: 1}}}}}",
    ],
)
def test_it_accepts_what_a_build_does(validator, workdir, text):
    workdir.write({"project.yml": "project: shop", "marts/a.sql": "select 1 as id", "more.yml": text}).ok("build")
    assert faults(validator, text) == []


@pytest.mark.parametrize(
    "text",
    [
        "projekt: shop",
        "defaults: {retries: few}",
        "defaults: {layout: wide}",
        "defaults: {queue: perhaps}",
        "loads: {a: {depends: b}}",
        "loads: {a: {sql: select 1, python: x}}",
        "loads: {a: {task: {notebook_task: {path: /x}}}}",
        "loads: {a: {task: {run_job_task: {job_id: 1}}, store: view}}",
        "loads: {a: {hub: {key: id, sources: [{stage: x}]}}}",
        "compute: {etl: {cluster: {workers: 2}}}",
        "targets: {prod: {compute: {etl: {cluster: {workers: 2}}}}}",
        "workflows: {w: {notify: {failed: {email: a@b.de}}}}",
    ],
)
def test_it_flags_an_unknown_key_or_a_wrong_value(validator, text):
    assert faults(validator, text)


def test_every_setting_has_a_description(validator):
    definitions = validator.schema["definitions"]
    ours = [validator.schema, *(value for name, value in definitions.items() if not name.startswith("api."))]
    assert definitions["Load"]["properties"].keys() >= set(KINDS)
    assert [key for model in ours for key, value in model["properties"].items() if not value.get("description")] == []


def test_the_reference_is_fresh_and_its_links_lead_somewhere():
    text = reference_text()
    assert (ROOT / "docs/settings.md").read_text(encoding="utf-8") == text, "gen schema --markdown > docs/settings.md"
    anchors = [title.lower().replace("`", "").replace(" ", "-") for title in re.findall("(?m)^## (.*)", text)]
    assert len(anchors) == len(set(anchors))
    assert set(re.findall(r"\]\(#(.*?)\)", text)) <= set(anchors)
