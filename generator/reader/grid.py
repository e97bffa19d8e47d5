"""Rows of text out of CSV files and workbooks, as spreadsheets save them."""

import csv
import io
import re
import warnings
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from generator.diagnostics.codes import Code
from generator.model.limits import MAX_FILE_BYTES
from generator.reader.document import Unreadable, check_size

DELIMITERS = ",;\t|"
_MAX_CELLS = 3_000_000


class Row(NamedTuple):
    line: int
    cells: list[str]


def csv_rows(text: str, delimiter: str, strict: bool = True) -> Iterator[Row]:
    """The rows that are not empty. Without `strict`, misplaced quotes pass, as they must while a delimiter is tried."""
    # An open quote swallows the last line, which is ours. The reader's own `strict` would also refuse `"a" ,`.
    reader = csv.reader(io.StringIO(f"{text}\n\0"), delimiter=delimiter, skipinitialspace=True)
    line = 1
    try:
        for cells in reader:
            if cells and cells[-1].endswith("\0"):
                if strict and cells != ["\0"]:
                    raise Unreadable("a quote in this row is never closed", line, Code.INVALID_SHEET)
                return
            stripped = [cell.strip() for cell in cells]
            if any(stripped):
                yield Row(line, stripped)
            line = reader.line_num + 1
    except csv.Error as error:
        if strict:
            raise Unreadable(f"this is not CSV: {error}", line, Code.INVALID_SHEET) from None


def workbook_rows(file: Path) -> dict[str, list[Row]]:
    """The rows that are not empty, by worksheet."""
    import openpyxl

    check_size(file)
    content = io.BytesIO(file.read_bytes())
    try:
        unpacked_size = sum(part.file_size for part in zipfile.ZipFile(content).infolist())
        if unpacked_size > 4 * MAX_FILE_BYTES:
            raise ValueError("it unpacks to too much")
        with warnings.catch_warnings(action="ignore"):  # about styles and extensions that it does not keep
            # openpyxl gives either the formulas or the results that were saved with them, never both.
            shown = openpyxl.load_workbook(content, data_only=True)
            typed = openpyxl.load_workbook(content, data_only=False)
    except Exception as error:  # openpyxl passes on whatever its zip and XML parsers raise
        raise Unreadable(f"this is not a readable workbook ({error}); save it as .xlsx, without a password") from None
    return {sheet.title: list(_sheet_rows(sheet, typed[sheet.title])) for sheet in shown.worksheets}


def _sheet_rows(shown: Any, typed: Any) -> Iterator[Row]:
    if shown.max_row * shown.max_column > _MAX_CELLS:
        message = f"the worksheet `{shown.title}` spans {shown.dimensions}; delete its unused rows and columns"
        raise Unreadable(message, code=Code.OVER_LIMIT)
    merged = _merged_values(shown)
    for line, (results, formulas) in enumerate(zip(shown.iter_rows(), typed.iter_rows(), strict=True), 1):
        cells = []
        for result, formula in zip(results, formulas, strict=True):
            # A program that writes a workbook, as openpyxl does, may save a formula without working it out.
            if formula.data_type == "f" and result.value is None and result.data_type == "n":
                message = f"the formula in {result.coordinate} has no result; open the workbook and save it"
                raise Unreadable(message, line, Code.INVALID_SHEET)
            cells.append(_text(merged.get((line, result.column), result.value)))
        if any(cells):
            yield Row(line, cells)


def _merged_values(sheet: Any) -> dict[tuple[int, int], Any]:
    """By row and column. A cell that is merged down a column speaks for each of its rows."""
    values = {}
    for span in sheet.merged_cells.ranges:
        for row in range(span.min_row, span.max_row + 1):
            values[row, span.min_col] = sheet.cell(span.min_row, span.min_col).value
    return values


def _text(value: Any) -> str:
    if value is None:
        return ""
    if not isinstance(value, float):
        return str(value).strip()
    if value.is_integer():
        return str(int(value))
    # A fourth decimal shows that the point is no thousands mark.
    return re.sub(r"\.\d{3}$", r"\g<0>0", repr(value))
