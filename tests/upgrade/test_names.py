"""Every name that the last release's users have typed into scripts, metadata and notebooks is still there."""

import json
import subprocess
import sys

from tests.conftest import ROOT

FLAGS = """
import json, typer
from generator.cli.main import app

def flags(command, path):
    yield path
    for parameter in command.params:
        if parameter.param_type_name == "option":
            yield from (f"{path} {flag}" for flag in parameter.opts + parameter.secondary_opts)
    for name, below in getattr(command, "commands", {}).items():
        yield from flags(below, f"{path} {name}")

print(json.dumps(list(flags(typer.main.get_command(app), "gen"))))
"""
#: A caller may pass an argument by its name, or by its place unless it is keyword-only, and may leave out a default.
ARGUMENTS = """
import inspect, json
import generator.runtime as genrun

names = [f"genrun.{name}" for name in genrun.__all__]
methods = [method for name, method in inspect.getmembers(genrun.Run, inspect.isfunction) if name in %r]
for function in [genrun.notebook, *methods]:
    names.append(function.__name__)
    for place, argument in enumerate(inspect.signature(function).parameters.values()):
        label = f"{function.__name__}({argument.name})"
        names.append(label)
        if argument.kind == argument.POSITIONAL_OR_KEYWORD:
            names.append(f"{label} at {place}")
        if argument.default is not argument.empty:
            names.append(f"{label} is optional")
print(json.dumps(names))
"""
DOCUMENTED = (
    "read transform write write_view execute expect requires skip_if_done skip_in_backfill step sql name checked"
)


def names_of(script, release):
    today = subprocess.run([sys.executable, "-c", script], cwd=ROOT, check=True, stdout=subprocess.PIPE).stdout
    return set(json.loads(release.python(script))), set(json.loads(today))


def keys_of(schema):
    """Each key of the metadata with the keys above it, such as `loads.*.stage.csv.delimiter`."""
    keys = set()

    def visit(node, path, within):
        if not isinstance(node, dict):
            return
        if "$ref" in node and node["$ref"] not in within:
            _, section, name = node["$ref"].split("/")
            visit(schema[section][name], path, {*within, node["$ref"]})
        for name, below in node.get("properties", {}).items():
            keys.add(f"{path}{name}")
            visit(below, f"{path}{name}.", within)
        for below in [node.get("additionalProperties"), *node.get("patternProperties", {}).values()]:
            visit(below, f"{path}*.", within)
        for below in [node.get("items"), *node.get("anyOf", []), *node.get("oneOf", []), *node.get("allOf", [])]:
            visit(below, path, within)

    visit(schema, "", set())
    return keys


def test_commands_and_flags(release):
    before, today = names_of(FLAGS, release)
    assert {"gen import tables", "gen repair --rerun"} <= before
    assert before - today == set()


def test_metadata_keys(release, workdir):
    before = keys_of(release.gen({"schema": ["schema"]})["schema"].json())
    assert "loads.*.stage.csv.delimiter" in before
    assert before - keys_of(workdir.ok("schema").json()) == set()


def test_the_arguments_of_genrun(release):
    before, today = names_of(ARGUMENTS % DOCUMENTED.split(), release)
    assert {"notebook(constants) is optional", "write(table) at 2"} <= before
    assert before - today == set()
