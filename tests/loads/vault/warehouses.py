"""Small warehouses for the tests of the generated kinds."""

import re
import textwrap
from contextlib import contextmanager

import pytest

from generator.engines.catalog import Catalog

PROJECT = """
    project: shop
    external: [raw.*]
    defaults: {layout: flat, threads: unlimited}
"""


def define(workdir, loads, settings=""):
    """Loads of the batch `v`, from line 2 of metadata/v/loads.yml. A failure stops only what needs it."""
    body = textwrap.indent(textwrap.dedent(loads).strip("\n"), "  ")
    workdir.write({"project.yml": textwrap.dedent(PROJECT) + settings, "v/loads.yml": f"loads:\n{body}\n"})


def deliver(workdir, day, **files):
    """CSV files in `in/DAY`, each given as its lines with ` / ` between."""
    workdir.write({f"{name}.csv": text.replace(" / ", "\n") + "\n" for name, text in files.items()}, f"in/{day}")


def errors(result):
    return {name: load.error for name, load in result.loads.items() if load.state == "failed"}


def assert_errors(result, **wanted):
    """Exactly these loads have failed, each with this text in its error."""
    found = errors(result)
    assert found.keys() == wanted.keys(), found
    for name, text in wanted.items():
        assert text in found[name], found[name]


def texts(local, sql):
    """The rows in order, each as one text, with a time as short as it can be."""
    rows = (" ".join("-" if value is None else str(value) for value in row) for row in local.rows(sql))
    return sorted(row.replace("+00:00", "").replace(" 00:00:00", "").replace("2026-", "") for row in rows)


def short(time):
    return time.date().isoformat()


@contextmanager
def dying(after):
    """Lets this many commits through. From the next on nothing reaches the engine, as if the run had been killed."""
    send, commits = Catalog.sql, []

    def sql(catalog, text, *arguments, **options):
        if re.match("(CREATE (OR REPLACE )?TABLE|ALTER|INSERT|MERGE|DELETE|DROP)", text):
            commits.append(text)
        if len(commits) > after:
            raise RuntimeError("killed")
        return send(catalog, text, *arguments, **options)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Catalog, "sql", sql)
        yield


def assert_refused(workdir, loads, line, text):
    define(workdir, loads)
    problems = [
        each for each in workdir.refused().splitlines() if each.startswith("metadata/") and "warning" not in each
    ]
    assert len(problems) == 1, problems
    assert problems[0].startswith(f"metadata/v/loads.yml:{line}: ") and text in problems[0], problems[0]


#: Takes lines 2 to 9, so that a load after it is on line 10.
SHOP = """
stg_c: {stage: {csv: c.csv, key: [id], columns: {id: string, name: string, rate: double, born: date}}}
stg_o: {stage: {csv: o.csv, delivery: increment, columns: {nr: int, id: string, payer: string, day: date}}}
hub_c: {hub: {key: [id], sources: [stg_c, stg_o, {source: stg_o, key: [payer]}]}}
hub_o: {hub: {key: [nr], sources: [stg_o]}}
lnk_s: {link: {hubs: [hub_o, {hub: hub_c, key: [id]}, {hub: hub_c, role: payer, key: [payer]}], sources: [stg_o]}}
sat_c: {satellite: {parent: hub_c, source: stg_c}}
sat_m: {satellite: {parent: hub_o, source: stg_o, multi_active: [day], whole_groups: true}}
dim_c: {dimension: {hub: hub_c, satellites: [sat_c]}}
"""
