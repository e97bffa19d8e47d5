"""Rows of text out of CSV files and workbooks, as spreadsheets save them."""

import csv
import io
import re
import warnings
import zipfile
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

from generator.model.limits import MAX_FILE_BYTES
from generator.reader.document import Unreadable, check_size

DELIMITERS = ",;\t|"
_MAX_CELLS = 3_000_000
_NUMBER = {
    ".": re.compile(r"(?a)(\d+|[1-9]\d{0,2}(,\d{3})+|(?=\.\d))(\.\d*)?([eE][-+]?\d+)?"),
    ",": re.compile(r"(?a)(\d+|[1-9]\d{0,2}(\.\d{3})+)(,\d+)?([eE][-+]?\d+)?"),
}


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
                    raise Unreadable("a quote in this row is never closed", line)
                return
            if any(cells := [cell.strip() for cell in cells]):
                yield Row(line, cells)
            line = reader.line_num + 1
    except csv.Error as error:
        if strict:
            raise Unreadable(f"this is not CSV: {error}", line) from None


def workbook_rows(file: Path) -> dict[str, list[Row]]:
    """The rows that are not empty, by worksheet."""
    import openpyxl

    check_size(file)
    content = io.BytesIO(file.read_bytes())
    try:
        if sum(part.file_size for part in zipfile.ZipFile(content).infolist()) > 4 * MAX_FILE_BYTES:
            raise ValueError("it unpacks to too much")
        with warnings.catch_warnings(action="ignore"):  # about styles and extensions that it does not keep
            shown, typed = (openpyxl.load_workbook(content, data_only=results) for results in (True, False))
    except Exception as error:  # openpyxl passes on whatever its zip and XML parsers raise
        raise Unreadable(f"this is not a readable workbook ({error}); save it as .xlsx, without a password") from None
    return {sheet.title: list(_sheet_rows(sheet, typed[sheet.title])) for sheet in shown.worksheets}


def _sheet_rows(shown: Any, typed: Any) -> Iterator[Row]:
    if shown.max_row * shown.max_column > _MAX_CELLS:
        raise Unreadable(f"the worksheet `{shown.title}` spans {shown.dimensions}; delete its unused rows and columns")
    # A cell that is merged down a column speaks for each of its rows.
    merged = {
        (row, span.min_col): shown.cell(span.min_row, span.min_col).value
        for span in shown.merged_cells.ranges
        for row in range(span.min_row, span.max_row + 1)
    }
    for line, (results, formulas) in enumerate(zip(shown.iter_rows(), typed.iter_rows(), strict=True), 1):
        for result, formula in zip(results, formulas, strict=True):
            if formula.data_type == "f" and result.value is None and result.data_type == "n":
                raise Unreadable(
                    f"the formula in {result.coordinate} has no result; open the workbook and save it", line
                )
        cells = [_text(merged.get((line, cell.column), cell.value)) for cell in results]
        if any(cells):
            yield Row(line, cells)


def _text(value: Any) -> str:
    if isinstance(value, float):  # A fourth decimal shows that the point is no thousands mark.
        return str(int(value)) if value.is_integer() else re.sub(r"\.\d{3}$", r"\g<0>0", repr(value))
    return "" if value is None else str(value).strip()


def decimal_marks(texts: Iterable[str]) -> set[str]:
    """The marks that a file uses, as told by those of its numbers that can be read in only one way."""
    return {marks[0] for text in texts if len(marks := _marks(text)) == 1}


def number(text: str, marks_in_file: set[str]) -> float:
    """
    >>> number("2,5", set()), number("1.234", {","}), number("1.234", set()), number("1,234.5", set())
    (2.5, 1234.0, 1.234, 1234.5)
    """
    marks = _marks(text)
    if not marks:
        raise ValueError(f"`{text}` is not a number such as 12.5")
    if len(marks) > 1 and len(marks_in_file) == 1:
        marks = list(marks_in_file)
    if len(marks) > 1 and ("," in text or ("." in text and marks_in_file)):
        raise ValueError(f"`{text}` can be read in two ways; write a decimal point and no thousands mark")
    return float(text.replace(",", "") if marks[0] == "." else text.replace(".", "").replace(",", "."))


def _marks(text: str) -> list[str]:
    return [mark for mark, form in _NUMBER.items() if form.fullmatch(text)]
