"""Fixtures that run notebooks in this process, on the engine that GEN_TEST_ENGINE names.

All tests of a process share one Sail server or one JVM. `local` gives a test an empty warehouse, and `shared_local`
gives one to all the tests of a file.
"""

import os
from pathlib import Path

import pytest

ENGINE = os.environ.get("GEN_TEST_ENGINE", "sail")


class Local:
    """A workdir's warehouse. Unlike `gen run` and `gen query`, it stays open between calls, and gives Python values."""

    def __init__(self, workdir, engine):
        self.workdir, self.engine = workdir, engine

    def attempt(self, name=None, dt="2026-03-01", *, only=None, target=None, repair=None, **parameters):
        """Builds and runs, with records off unless `run_records` is given (None: as the metadata says)."""
        from generator.cli.build import build_bundle
        from generator.runs.local.runner import Runner
        from generator.runs.selection import choose_job

        out = self.workdir.path / "bundle_out"
        runner = Runner.of(build_bundle(Path("metadata"), out), out, self.engine, target)
        given = {
            name: value for name, value in {"dt": dt, "run_records": "off", **parameters}.items() if value is not None
        }
        return runner.run(choose_job(runner.jobs, name, only), given, only=only, repair=repair)

    def run(self, *arguments, **options):
        result = self.attempt(*arguments, **options)
        assert result.ok, [load for load in result.loads.values() if load.error]
        return result

    def fails(self, *arguments, **options):
        """The one load that fails, with its `.load`, `.stage` and `.error`."""
        result = self.attempt(*arguments, **options)
        failed = [load for load in result.loads.values() if load.state == "failed"]
        assert len(failed) == 1, result.loads
        return failed[0]

    def query(self, sql):
        from generator.engines.rows import fetch
        from generator.runs.local.notes import RunNotes

        with self.engine.session(RunNotes(self.engine.warehouse).catalog()) as spark:
            return fetch(spark.sql(sql))

    def rows(self, sql):
        return [tuple(row.values()) for row in self.query(sql)]


def engine_of(workdir):
    from generator.engines.engine import open_engine
    from generator.engines.folder import WarehouseFolder

    return open_engine(WarehouseFolder(workdir.path / ".warehouse"), ENGINE)


@pytest.fixture
def engine(workdir):
    with engine_of(workdir) as opened:
        yield opened


@pytest.fixture
def local(workdir, engine):
    return Local(workdir, engine)


@pytest.fixture(scope="module")
def shared_local(shared_workdir):
    """Load it in a fixture of module scope, and let many tests read it."""
    with engine_of(shared_workdir) as opened:
        yield Local(shared_workdir, opened)


@pytest.fixture
def spark(engine):
    """A session as a notebook gets it, in the catalog `shop`."""
    with engine.session("shop") as session:
        yield session


@pytest.hookimpl(tryfirst=True)  # Before `-m` selects.
def pytest_collection_modifyitems(items):
    for item in items:
        if item.get_closest_marker("on_spark") or item.get_closest_marker("only_spark"):
            item.add_marker("engine")


def pytest_runtest_setup(item):
    if item.get_closest_marker("only_spark") and ENGINE != "spark":
        pytest.skip("needs Apache Spark: make test-spark")
