"""Time and peak memory of staging one file, at two sizes, for each way in which a file is read.

    python -m benchmarks.files [--rows 1000000] [--forms plain,gzip,irregular,json] [--check-only]

Each load runs in a process of its own. On Sail the engine is inside that process, so its memory counts as well.
`--check-only` runs just the driver's part for the forms plain and gzip: the check that Spark may read the file.
"""

import argparse
import gzip
import resource
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from typing import NamedTuple

from generator.cli.build import build_bundle
from generator.engines.engine import choose_engine, open_engine
from generator.engines.folder import WarehouseFolder
from generator.runs.local.runner import open_runner
from generator.runtime.csv_files import CsvLayout, is_plain
from generator.runtime.file_contents import unpacked

METADATA = """
project: bench
loads:
  stg:
    batch: vault
    stage:
      %s
      columns: {id: bigint, name: string, city: string, born: date, credit: "decimal(10,2)"}
"""
#: How many rows are written at once. One at a time, packing them takes longer than loading them.
_BLOCK = 10_000
_HEADER = "id,name,city,born,credit\n"
_CSV_ROW = '{0},"Müller, {0}",City {1},19{2}-01-15,{1}.50\n'
_JSON_ROW = '{{"id":{0},"name":"Müller, {0}","city":{{"zip":{1},"gated":null}},"born":"19{2}-01-15","credit":{1}.50}}\n'


class Form(NamedTuple):
    file: str
    #: The stage's source, with `%s` for the path.
    source: str
    above: str
    row: str
    below: str = ""
    encoding: str = "utf-8"


FORMS = {
    "plain": Form("a.csv", "csv: %s", _HEADER, _CSV_ROW),
    "gzip": Form("a.csv.gz", "csv: %s", _HEADER, _CSV_ROW),
    "irregular": Form(
        "a.csv.gz",
        "csv: {path: %s, encoding: cp1252, title_rows: 1, footer_rows: 1}",
        f"Export\n{_HEADER}",
        _CSV_ROW,
        "End\n",
        "cp1252",
    ),
    "json": Form("a.json", "json: %s", "", _JSON_ROW),
}


class Cost(NamedTuple):
    cpu_seconds: float
    peak_mib: float


def write_project(folder: Path, form: Form, rows: int) -> None:
    path = folder / form.file
    (folder / "metadata").mkdir()
    (folder / "metadata/project.yml").write_text(METADATA % (form.source % path), encoding="utf-8")
    with gzip.open(path, "wb", compresslevel=1) if path.suffix == ".gz" else path.open("wb") as file:
        file.write(form.above.encode(form.encoding))
        for first in range(0, rows, _BLOCK):
            keys = range(first, min(first + _BLOCK, rows))
            block = "".join(form.row.format(key, key % 997, key % 90 + 10) for key in keys)
            file.write(block.encode(form.encoding))
        file.write(form.below.encode(form.encoding))


def load(folder: Path, rows: int) -> Cost:
    compilation = build_bundle(folder / "metadata", folder / "out")
    with open_runner(compilation, folder / "out", folder / "warehouse") as runner:
        start = time.process_time()
        result = runner.run("vault", {"dt": "2026-03-01", "run_records": "off"})
        cost = _cost_since(start)
    assert result.ok, result.loads
    with open_engine(WarehouseFolder(folder / "warehouse")) as engine, engine.session("bench") as spark:
        stored = spark.sql("SELECT count(credit) AS n, sum(id) AS total FROM vault.stg").collect()[0]
    assert tuple(stored) == (rows, sum(range(rows))), stored
    return cost


def check(file: Path) -> Cost:
    start = time.process_time()
    with unpacked(file) as content:
        assert is_plain(content, CsvLayout(), len(_HEADER.split(",")))
    return _cost_since(start)


def _cost_since(start: float) -> Cost:
    return Cost(time.process_time() - start, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024)


def measure(form: Form, rows: int, check_only: bool) -> Cost:
    with tempfile.TemporaryDirectory() as name, ProcessPoolExecutor(1, get_context("spawn")) as process:
        write_project(Path(name), form, rows)
        if check_only:
            return process.submit(check, Path(name, form.file)).result()
        return process.submit(load, Path(name), rows).result()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--rows", type=int, default=1_000_000, help="the smaller size; the larger is ten times that")
    parser.add_argument("--forms", default=",".join(FORMS))
    parser.add_argument("--check-only", action="store_true")
    given = parser.parse_args()
    print(f"engine: {choose_engine(None)}; {given.rows:,} and {10 * given.rows:,} rows")
    for name in given.forms.split(","):
        small, large = (measure(FORMS[name], rows, given.check_only) for rows in (given.rows, 10 * given.rows))
        seconds = f"{small.cpu_seconds:.1f} and {large.cpu_seconds:.1f} ({large.cpu_seconds / small.cpu_seconds:.1f})"
        memory = f"{small.peak_mib:.0f} and {large.peak_mib:.0f} ({large.peak_mib / small.peak_mib:.2f})"
        print(f"{name:<10} CPU seconds {seconds}, peak MiB {memory}", flush=True)


if __name__ == "__main__":
    main()
