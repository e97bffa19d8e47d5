"""Where a stage's delivery comes from: files, a table, a query or another database."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass, field
from datetime import datetime
from glob import glob
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from . import csv_files
from .errors import RunError, headline
from .run import Run
from .sql import OPAQUE

if TYPE_CHECKING:
    from pyspark.sql import DataFrame

#: `{landing}` or `{dt:%Y/%m/%d}` in a path.
PLACEHOLDER = re.compile(r"\{([\w.-]+)(?::([^{}]*))?\}")
SECRET = re.compile(r"\{\{secrets/([^/{}]+)/([^/{}]+)\}\}")
#: A `:name` in the SQL of another database, where it is group 1.
MARKER = re.compile(OPAQUE + r"|(?<![\w:]):([A-Za-z_]\w*)", re.DOTALL)
_REMOTE = re.compile(r"\w\w+:/")


class Part(NamedTuple):
    """A file of a delivery, or all of it. `header` names the columns of `rows` by position."""

    origin: str
    header: Sequence[str]
    rows: DataFrame
    #: Whether spaces around a value, and rows without any value, mean nothing.
    padded: bool = False
    advice: str = ""


class Source:
    def read(self, run: Run) -> list[Part]:
        raise NotImplementedError

    def explaining(self, run: Run) -> AbstractContextManager[None]:
        """Rows are read when they are written. This puts an error of that moment in the source's terms."""
        return nullcontext()


@dataclass(frozen=True)
class Table(Source):
    name: str
    external: bool = False

    def read(self, run: Run) -> list[Part]:
        rows = run.read(self.name, external=self.external)
        return [Part(self.name, rows.columns, rows)]


@dataclass(frozen=True)
class Query(Source):
    sql: str

    def read(self, run: Run) -> list[Part]:
        rows = run.sql(self.sql)
        return [Part("the query", rows.columns, rows)]


@dataclass(frozen=True)
class Jdbc(Source):
    options: Mapping[str, str] = field(default_factory=dict)

    def read(self, run: Run) -> list[Part]:
        options = {name: self._value(run, name, text) for name, text in self.options.items()}
        rows = run.spark.read.format("jdbc").options(**options).load()
        return [Part(self.options.get("dbtable", "the query"), rows.columns, rows)]

    def _value(self, run: Run, name: str, text: str) -> str:
        def bound(match: re.Match[str]) -> str:
            if match[1] and re.search(r"['\\]", run.parameters[match[1]]):  # Databases differ in how to escape them.
                raise RunError(f"the parameter `{match[1]}` holds a quote or a backslash, which a JDBC query cannot")
            return f"'{run.parameters[match[1]]}'" if match[1] else match[0]

        if secret := SECRET.fullmatch(text):
            return str(run.dbutils.secrets.get(*secret.groups()))
        return MARKER.sub(bound, text) if name == "query" else _filled(text, run) if name == "url" else text


@dataclass(frozen=True)
class Files(Source):
    path: str
    #: Whether there are days without a delivery.
    optional: bool = False

    def read(self, run: Run) -> list[Part]:
        if not (files := self._files(run)):
            if not self.optional:
                raise RunError(f"there is no file {_filled(self.path, run)}")
            run.warn(f"there is no file {_filled(self.path, run)}, so nothing is staged")
        with self.explaining(run):
            return [self._part(run, file) for file in files]

    @contextmanager
    def explaining(self, run: Run) -> Iterator[None]:
        try:
            yield
        except RunError:
            raise
        except Exception:
            with run.step("read", "find the faulty file"):
                for file in self._files(run):
                    self._verify(run, file)
            raise

    def _part(self, run: Run, file: str) -> Part:
        raise NotImplementedError

    def _verify(self, run: Run, file: str) -> None:
        try:
            self._part(run, file).rows.selectExpr("max(length(to_json(struct(*)))) AS longest").collect()
        except Exception as error:
            raise RunError(f"{file} cannot be read as {self._form()}: {headline(error)}") from None

    def _form(self) -> str:
        return type(self).__name__

    def _files(self, run: Run) -> list[str]:
        pattern = _filled(self.path, run)
        if _REMOTE.match(pattern):
            try:
                return sorted(
                    row[0] for row in run.spark.read.format("binaryFile").load(pattern).select("path").collect()
                )
            except Exception as error:
                if "PATH_NOT_FOUND" in str(error):
                    return []
                raise
        found = [Path(pattern)] if Path(pattern).exists() else map(Path, glob(pattern))  # noqa: PTH207 (it may be absolute)
        files = (file for path in found for file in (path.iterdir() if path.is_dir() else [path]))
        return sorted(str(file.absolute()) for file in files if file.is_file() and not file.name.startswith(("_", ".")))


@dataclass(frozen=True)
class Parquet(Files):
    def _part(self, run: Run, file: str) -> Part:
        rows = run.spark.read.parquet(file)
        return Part(file, rows.columns, rows)


@dataclass(frozen=True)
class Json(Files):
    array: bool = False

    def _form(self) -> str:
        return "a JSON array" if self.array else "JSON with an object on each line (see `array`)"

    def _part(self, run: Run, file: str) -> Part:
        # As text, a number keeps all its digits.
        rows = run.spark.read.options(primitivesAsString=True, multiLine=self.array, mode="FAILFAST").json(file)
        return Part(file, rows.columns, rows)


@dataclass(frozen=True)
class Csv(Files):
    delimiter: str = ","
    quote: str = '"'
    encoding: str = "utf-8"
    title_rows: int = 0

    def _part(self, run: Run, file: str) -> Part:
        regular = self.encoding == "utf-8" and not self.title_rows
        if regular and (_REMOTE.match(file) or csv_files.is_regular(file, self.delimiter, self.quote)):
            rows = run.spark.read.options(
                header=True, sep=self.delimiter, quote=self.quote, escape=self.quote, multiLine=True, mode="FAILFAST"
            ).csv(file)
            header = rows.columns
        else:
            header, *records = self._records(run, file)
            rows = run.spark.createDataFrame(records, ", ".join(f"c{number} string" for number in range(len(header))))
        return Part(file, header, rows, padded=True, advice=", or check `delimiter` and `title_rows`")

    def _verify(self, run: Run, file: str) -> None:
        for _ in self._records(run, file):
            pass

    def _records(self, run: Run, file: str) -> Iterator[list[str]]:
        content = run.spark.read.format("binaryFile").load(file).collect()[0].content if _REMOTE.match(file) else None
        return csv_files.records(file, content, self.encoding, self.title_rows, self.delimiter, self.quote)


def _filled(text: str, run: Run) -> str:
    return PLACEHOLDER.sub(
        lambda match: datetime.fromisoformat(run.dt).strftime(match[2]) if match[2] else run.parameters[match[1]], text
    )
