"""Sail, a Spark Connect server that runs inside this process and needs no Java."""

import os
import re
import signal
import sys
import threading
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

from generator.engines.catalog import Catalog, LocalError, Registered
from generator.engines.folder import WarehouseFolder
from generator.engines.intercept import attach, patch
from generator.engines.sail_catalog import SailCatalog
from generator.engines.sail_files import load_files
from generator.runtime.sql import quoted

_SETTINGS = {
    "SAIL_CATALOG__LIST": '[{name="spark_catalog",type="memory",initial_database=["gen_unused"]}]',
    "SAIL_SPARK__SESSION_TIMEOUT_SECS": "86400",
    **{f"SAIL_TELEMETRY__EXPORT_{kind}": "false" for kind in ("TRACES", "METRICS", "LOGS")},
}
#: How Sail words a value that a query cannot compute, and the type of Spark's error, by which genrun knows one.
_BAD_VALUES = {
    "Division by zero|Arithmetic overflow": "ArithmeticException",
    "Cannot cast string|Cast error": "NumberFormatException",
    "datetime field|Error parsing timestamp": "DateTimeException",
}


def sessions(warehouse: WarehouseFolder, home: Path) -> Callable[[str], Catalog]:
    _server()

    def connect(own: str) -> Catalog:
        spark = _connect(_server())
        spark.conf.set("spark.sql.session.timeZone", "UTC")
        spark.conf.set("spark.sql.sources.default", "delta")
        catalog = SailCatalog(spark, warehouse, home, own, Registered())  # Each connection has a catalog of its own.
        attach(catalog)
        return catalog

    return connect


@cache
def _server() -> Any:
    os.environ.update(_SETTINGS)
    os.environ.setdefault("RUST_LOG", "off")
    os.environ.setdefault("GRPC_VERBOSITY", "NONE")
    # pyspark takes a main module without this, as under `python -c` or pytest-xdist, for its own doctests, and exits.
    vars(sys.modules["__main__"]).setdefault("__file__", None)
    from pysail.spark import SparkConnectServer  # type: ignore[import-untyped, import-not-found, unused-ignore]
    from pyspark.sql.connect.client import core
    from pyspark.sql.connect.dataframe import DataFrame
    from pyspark.sql.connect.readwriter import DataFrameReader, DataFrameWriter

    patch(DataFrameReader, "load", "_client", load_files)
    for method in ("saveAsTable", "insertInto"):
        patch(DataFrameWriter, method, "_spark", _save)
    patch(DataFrame, "createOrReplaceTempView", "sparkSession", _define)
    convert = vars(core)["convert_exception"]
    vars(core)["convert_exception"] = lambda *arguments, **options: _as_on_spark(convert(*arguments, **options))
    server = SparkConnectServer("127.0.0.1", 0)
    server.start()
    # Sail shuts down on Ctrl-C, just when the interrupted loads need it for their records. Once it has answered, its
    # handler is in place, and Python's can replace it.
    probe = _connect(server)
    probe.conf.get("spark.sql.session.timeZone")
    probe.stop()
    if threading.current_thread() is threading.main_thread():
        signal.signal(signal.SIGINT, signal.getsignal(signal.SIGINT))
    return server


def _connect(server: Any) -> Any:
    from pyspark.sql import SparkSession

    return SparkSession.Builder().remote(f"sc://127.0.0.1:{server.listening_address[1]}").create()


def _as_on_spark(error: Exception) -> Exception:
    from pyspark import errors

    if unknown := re.search(r"attribute ObjectName\((.*?)\) is missing from the schema", str(error)):
        column = ".".join(re.findall(r'Identifier\("(.*?)"\)', unknown[1]))
        return errors.AnalysisException(f"[UNRESOLVED_COLUMN] there is no column `{column}`")
    kind = next((kind for words, kind in _BAD_VALUES.items() if re.search(words, str(error))), None)
    return getattr(errors, kind)(str(error)) if kind else error


def _define(catalog: SailCatalog, original: Any, rows: Any, name: str) -> None:
    catalog.define(name, lambda: original(rows, name))


def _save(catalog: SailCatalog, original: Any, writer: Any, name: str, *arguments: Any, **options: Any) -> None:
    if "replacewhere" in map(str.lower, [*writer._write.options, *options]):
        raise LocalError("Sail would ignore `replaceWhere` and overwrite the table; use INSERT INTO ... REPLACE WHERE")
    # Sail would make NOT NULL columns of constants, and show old rows a 0 in a new one.
    rows = type(catalog.nothing())(writer._df, catalog.spark)
    nullable = (f"CASE WHEN gen_always THEN {quoted(column)} END AS {quoted(column)}" for column in rows.columns)
    writer._write._child = rows.selectExpr("*", "rand() < 2 AS gen_always").selectExpr(*nullable)._plan
    original(writer, name, *arguments, **options)
    catalog.written()
