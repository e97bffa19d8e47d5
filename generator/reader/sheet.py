"""`loads.csv` and `loads.xlsx`: a row a load."""

import re
from collections.abc import Callable, Iterable, Iterator
from itertools import pairwise
from pathlib import Path
from typing import Any

from generator.diagnostics.problems import KeyPath, Place, listed, suggest
from generator.reader.document import Document, Unreadable, read_text
from generator.reader.grid import DELIMITERS, Row, csv_rows, decimal_marks, number, workbook_rows

SHEETS = ("loads.csv", "loads.xlsx")
#: Excel's lock file starts with `~`.
LIKE_A_SHEET = re.compile(r"(?i)(?!~).*loads.*\.([ct]sv|xls[xm]?|ods)")
COLUMNS = ("load", "batch", "depends_on", "solve_order", "thread", "own_thread", "seconds", "notebook")
_NUMBERS = ("solve_order", "thread", "seconds")
_YES, _NO = ("yes", "y", "true", "x", "1", "1.0", "1,0"), ("no", "n", "false", "-", "0", "0.0", "0,0")
_NOTES = re.compile(r"(?is)#.*|(note|remark|comment|owner)s?")
#: The column of notes that follows `depends_on`.
_SPILL = "spill"
_BY_LETTERS = {column.replace("_", ""): column for column in COLUMNS}


def read_sheet(file: Path, complain: Callable[[Place, str], None]) -> Document:
    """A faulty row goes to `complain`; anything worse raises `Unreadable`."""
    is_workbook = file.suffix.lower() == ".xlsx"
    rows, marks = _workbook(file) if is_workbook else _csv(read_text(file))
    records = list(_records(rows))
    marks = decimal_marks(cells.get(column, "") for _, cells in records for column in _NUMBERS) or marks
    loads: dict[str, Any] = {}
    places: dict[KeyPath, Place] = {("loads",): Place(file.as_posix())}
    spills = []
    for line, cells in records:
        place, name = Place(file.as_posix(), line), cells.pop("load", "")
        if (note := cells.pop(_SPILL, "")) and "depends_on" in cells and not is_workbook:
            spills.append((place, note))
        if not name:
            complain(place, "this row has settings, but its `load` is empty")
        elif name in loads:
            complain(place, f"`{name}` is defined twice; it is also at {places['loads', name]}")
        else:
            loads[name], places["loads", name] = {}, place
            for column, text in cells.items():
                try:
                    loads[name] |= _setting(column, text, marks)
                except ValueError as fault:
                    complain(place, f"in the column `{column}`, {fault}")
    return Document({"loads": loads}, places, tuple(spills))


def _csv(text: str) -> tuple[list[Row], set[str]]:
    """The rows, and the decimal marks to reckon with if no number tells: semicolons often come with a decimal comma."""
    delimiter = max(DELIMITERS, key=lambda delimiter: max(map(_fit, csv_rows(text, delimiter, False)), default=0))
    return list(csv_rows(text, delimiter)), {".", ","} if delimiter == ";" else set()


def _workbook(file: Path) -> tuple[list[Row], set[str]]:
    sheets = {title: rows for title, rows in workbook_rows(file).items() if any(map(_fit, rows))}
    sheets = {title: rows for title, rows in sheets.items() if title.strip().lower() == "loads"} or sheets
    if len(sheets) > 1:
        raise Unreadable(f"the worksheets {listed(sheets)} all have a `load` column; name the one that counts `loads`")
    return next(iter(sheets.values()), []), set()


def _columns(cells: Iterable[str]) -> list[str | None]:
    return [None if cell.startswith("#") else _BY_LETTERS.get(re.sub(r"[\W_]", "", cell.lower())) for cell in cells]


def _fit(row: Row) -> int:
    """How much a row looks like the header."""
    columns = set(_columns(row.cells)) - {None}
    return len(columns) if "load" in columns else 0


def _records(rows: list[Row]) -> Iterator[tuple[int, dict[str, str]]]:
    """Each row below the header, as its cells that are not empty."""
    header = max(rows, key=lambda row: min(_fit(row), 2), default=None)
    if header is None or not _fit(header):
        raise Unreadable(f"found no header row with a `load` column; the columns are {listed(COLUMNS)}")
    columns = _columns(header.cells)
    for title, column in zip(header.cells, columns, strict=True):
        if title and not column and not _NOTES.fullmatch(title):
            advice = f"(a column of notes starts with `#`){suggest(title, COLUMNS)}"
            raise Unreadable(f"unknown column `{title}` {advice}", header.line)
        if column and columns.count(column) > 1:
            raise Unreadable(f"the column `{column}` is there twice", header.line)
    columns = [column or (_SPILL if before == "depends_on" else None) for before, column in pairwise([None, *columns])]
    above, below = rows[: rows.index(header)], rows[rows.index(header) + 1 :]
    batches = {dict(zip(columns, row.cells, strict=False)).get("batch") for row in below} - {None, ""}
    for line, cells in above:
        given = dict(zip(columns, cells, strict=False))
        if given.get("load") and (given.get("batch") in batches or given.get("notebook", "").startswith("/")):
            raise Unreadable("this load stands above the header, as after a sort; move the header up", line)
    for line, cells in below:
        if cells == header.cells or cells[0].startswith("# "):
            continue
        for index, text in enumerate(cells):
            if text and not any(header.cells[index : index + 1]):
                advice = "give the column a header, or put quotes around a cell that holds the separator"
                raise Unreadable(f"`{text[:60]}` is in a column without a header; {advice}", line)
        record = {column: text for column, text in zip(columns, cells, strict=False) if column and text}
        if record.keys() - {_SPILL}:
            yield line, record


def _setting(column: str, text: str, marks: set[str]) -> dict[str, Any]:
    """A cell as the YAML would have it."""
    if column == "notebook":
        return {"task": {"notebook_task": {"notebook_path": text}}}
    if column == "depends_on":
        return {column: re.findall(r"[^\s,;]+", text)}
    if column == "own_thread":
        if text.lower() not in (*_YES, *_NO):
            raise ValueError(f"`{text}` is neither yes nor no; write yes, true or x, or leave the cell empty")
        return {column: str(text.lower() in _YES).lower()}
    return {column: repr(number(text, marks)).removesuffix(".0") if column in _NUMBERS else text}
