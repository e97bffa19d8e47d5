from types import SimpleNamespace

import pytest

from generator import runtime as genrun
from generator.runtime.records import attempts
from generator.runtime.stores import FileStore


def widgets(**parameters):
    return SimpleNamespace(widgets=SimpleNamespace(get=parameters.__getitem__))


class Notebooks:
    """Opens blocks as a job would, with records in a folder."""

    def __init__(self, folder, spark):
        self.folder, self.spark = folder, spark

    def __call__(self, load="orders", job=(), **arguments):
        parameters = {"dt": "2026-03-01", "row_audit_id": "7", "run_records": str(self.folder), **dict(job)}
        dbutils = widgets(**{name: value for name, value in parameters.items() if value is not None})
        return genrun.notebook(load, **{"spark": self.spark, "dbutils": dbutils, **arguments})

    @property
    def records(self):
        return attempts(FileStore(str(self.folder)).find())

    def rows(self, sql):
        return sorted(map(tuple, self.spark.sql(sql).collect()), key=repr)


@pytest.fixture
def block(tmp_path, monkeypatch):
    """For tests that send Spark nothing."""
    monkeypatch.delenv("GEN_RUN_RECORDS", raising=False)
    return Notebooks(tmp_path / "records", spark=object())


@pytest.fixture
def notebook(tmp_path, spark):
    return Notebooks(tmp_path / "records", spark)
