"""Run times for `gen tune`: from run records, a CSV, or dbt's `run_results.json`."""

import json
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from statistics import median
from typing import Any, NamedTuple

from generator.diagnostics.problems import Place, Refusal
from generator.reader.document import Unreadable, read_text
from generator.reader.grid import DELIMITERS, Row, csv_rows
from generator.reader.numbers import decimal_marks, number
from generator.runtime.records import SUCCESS

#: A load's time is the median of this many of its latest successes, so one bad night does not move it.
RECENT = 10
_LONGEST = 10**9
#: The commands that load data. Others, such as `dbt compile`, leave a run_results.json too.
_DBT_RUNS = ("run", "build", "seed", "snapshot", "retry")


class Sample(NamedTuple):
    load: str
    seconds: float


def typical_times(samples: Iterable[Sample], loads: Iterable[str]) -> tuple[dict[str, float], list[str]]:
    """The time of each load that has samples (oldest first), and the names that are no load's. Case is ignored.

    >>> typical_times([Sample("A", 10), Sample("a", 900), Sample("a", 12), Sample("z", 1)], ["a", "b"])
    ({'a': 12}, ['z'])
    """
    spelled = {load.lower(): load for load in loads}
    times: dict[str, list[float]] = {}
    unknown = set()
    for name, seconds in samples:
        if name.lower() in spelled:
            times.setdefault(spelled[name.lower()], []).append(seconds)
        else:
            unknown.add(name)
    return {load: median(seconds[-RECENT:]) for load, seconds in times.items()}, sorted(unknown)


def read_samples(file: Path) -> list[Sample]:
    try:
        text = read_text(file)
        if not text.lstrip().startswith(("{", "[")):
            return list(_from_csv(text))
        data = json.loads(text)
        return list(_from_dbt(data) if isinstance(data, dict) else from_records(data))
    except json.JSONDecodeError as error:
        raise Refusal(f"{Place(str(file), error.lineno)}: this is not valid JSON: {error.msg}") from None
    except RecursionError:
        raise Refusal(f"{Place(str(file))}: this JSON is nested too deeply to be run times") from None
    except Unreadable as fault:
        raise Refusal(f"{Place(str(file), fault.line)}: {fault}") from None


def from_records(records: list[Any]) -> Iterator[Sample]:
    """Records in the form that `gen runs --json` prints."""
    if not all(isinstance(record, dict) and record.keys() >= {"load", "status"} for record in records):
        raise Unreadable("a JSON list must hold run records with `load` and `status`, as `gen runs --json` prints them")
    for record in sorted(records, key=lambda record: str(record.get("started_at") or "")):
        if record["status"] == SUCCESS:
            yield _sample(str(record["load"]), record.get("seconds"))


def _from_dbt(data: Mapping[str, Any]) -> Iterator[Sample]:
    results = data.get("results")
    if not isinstance(results, list) or not all(isinstance(one, dict) and "unique_id" in one for one in results):
        raise Unreadable("this is not dbt's run_results.json, which has a list of `results`, each with a `unique_id`")
    command = _dbt_command(data.get("args"))
    if command not in _DBT_RUNS:
        raise Unreadable(
            f"these are the times of `dbt {command}`, which loads no data; "
            "give the file that `dbt run` or `dbt build` leaves"
        )
    for result in results:
        kind, *path = str(result["unique_id"]).split(".")
        if kind in ("model", "seed", "snapshot") and result.get("status") == "success":
            # model.PACKAGE.NAME, or model.PACKAGE.NAME.v2, whose table dbt calls NAME_v2
            yield _sample("_".join(path[1:]), result.get("execution_time"))


def _dbt_command(arguments: Any) -> str:
    if not isinstance(arguments, dict):
        return "run"
    command = str(arguments.get("which", "run"))
    if command == "generate":  # dbt records only the last word.
        command = "docs generate"
    if arguments.get("empty"):
        command += " --empty"
    return command


def _sample(load: str, seconds: Any, line: int = 1) -> Sample:
    # Not `isinstance`, for which `true` is a number too.
    if type(seconds) not in (int, float) or not 0 <= seconds < _LONGEST:
        raise Unreadable(f"the time of `{load}` must be a number of seconds, not {json.dumps(seconds)}", line)
    return Sample(load, seconds)


def _from_csv(text: str) -> Iterator[Sample]:
    rows = [(line, row) for line, row in _timed_rows(text) if row.get("status", SUCCESS).lower() == SUCCESS]
    marks = decimal_marks(row["seconds"] for _, row in rows)
    for line, row in rows:
        if not row.get("load"):
            raise Unreadable("this row has a time, but its `load` is empty", line)
        try:
            yield _sample(row["load"], number(row["seconds"], marks), line)
        except ValueError as error:
            raise Unreadable(f"the time of `{row['load']}`: {error}", line) from None


def _timed_rows(text: str) -> Iterator[tuple[int, dict[str, str]]]:
    """The rows that have a time, with their lines. Each is read by the last header above it."""
    delimiter = _delimiter(text)
    header: list[str] = []
    for row in csv_rows(text, delimiter):
        names = _header(row)
        if names:
            header = names
            continue
        if header and any(row.cells[len(header) :]):
            message = f"this row has more cells than the header; quote a value that holds `{delimiter}`"
            raise Unreadable(message, row.line)
        cells = dict(zip(header, row.cells, strict=False))
        if cells.get("seconds"):
            yield row.line, cells


def _delimiter(text: str) -> str:
    for delimiter in DELIMITERS:
        if any(map(_header, csv_rows(text, delimiter, strict=False))):
            return delimiter
    raise Unreadable("found no header with the columns `load` and `seconds`; give a CSV with them, or a JSON file")


def _header(row: Row) -> list[str]:
    names = [cell.lower() for cell in row.cells]
    if not {"load", "seconds"} <= set(names):
        return []
    if names.count("load") + names.count("seconds") > 2:
        raise Unreadable("the header names `load` or `seconds` twice", row.line)
    return names
