"""Reads CSV by the rules of Python's `csv` module in its strict mode, a row at a time."""

from __future__ import annotations

import codecs
import csv
import io
import re
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import IO, Any

from .errors import RunError

#: A quote that is never closed would otherwise make one value of the rest of a file, and hold it in memory.
LONGEST_VALUE = 2**25
_CHUNK = 2**16
#: How many bytes a chunk may grow by, to reach the end of its last row.
_LONGEST_ROW = 2**24


@dataclass(frozen=True)
class CsvLayout:
    delimiter: str = ","
    quote: str = '"'
    escape: str | None = None
    encoding: str = "utf-8"
    title_rows: int = 0
    footer_rows: int = 0

    def for_spark(self) -> dict[str, Any]:
        """The options with which Spark reads a file that `is_plain`. To Spark, a doubled quote is an escaped one."""
        marks = {"sep": self.delimiter, "quote": self.quote, "escape": self.quote}
        return {**marks, "header": True, "multiLine": True, "mode": "FAILFAST"}


def records(origin: str, content: IO[bytes], layout: CsvLayout) -> Iterator[list[str]]:
    """The header, and then each row that has a value."""
    csv.field_size_limit(LONGEST_VALUE)
    reader = csv.reader(
        _lines(content, layout),
        delimiter=layout.delimiter,
        quotechar=layout.quote or None,
        quoting=csv.QUOTE_MINIMAL if layout.quote else csv.QUOTE_NONE,
        escapechar=layout.escape,
        skipinitialspace=layout.delimiter != " ",  # So that the quotes of `1, "Joe"` are quotes.
        strict=True,
    )
    width, lines_read = 0, 0

    def fault(message: str) -> RunError:
        return RunError(f"{origin}:{layout.title_rows + lines_read + 1}: {message}")

    try:
        for record in reader:
            # Spreadsheets save rows of nothing but delimiters.
            if len(record) == width:
                if "".join(record).strip(" "):
                    yield record
            elif "".join(record).strip():
                if width:
                    raise fault(
                        f"this row has {len(record)} fields, and the header has {width}; check its quotes, and "
                        "`delimiter`, `title_rows` and `footer_rows`"
                    )
                width = len(record)
                yield record
            lines_read = reader.line_num
    except csv.Error as error:
        raise fault(
            f"a quote is not closed as it should be ({error}); if quotes within a value are not doubled, set `escape`, "
            "or `quote: none` if no value is in quotes"
        ) from None
    except UnicodeError:
        raise RunError(f"{origin} is not {layout.encoding} text; set `encoding`, such as cp1252 or utf-16") from None
    if not width:
        raise RunError(f"{origin} is empty: it does not even have a header")


def picked(rows: Iterable[list[str]], places: Sequence[int | None]) -> Iterator[list[str | None]]:
    for row in rows:
        yield [None if place is None else row[place] for place in places]


def is_plain(content: IO[bytes], layout: CsvLayout, width: int) -> bool:
    """Whether a file keeps to the part of CSV that Spark, Sail and `records` all read alike.

    That is UTF-8 with one kind of line end and `width` fields in every row, where quotes enclose whole values only.
    Spark's own reader accepts far more, and then guesses. Looking is several times as fast as `records`.
    """
    if layout != CsvLayout(layout.delimiter, layout.quote):
        return False
    # Sail takes only one byte for each, and to Spark a backslash starts an escape.
    if not re.fullmatch(r"[\x01-\x1f!-\[\]-~]{2}", layout.delimiter + layout.quote):
        return False
    delimiter, quote = layout.delimiter.encode(), layout.quote.encode()
    chunk = content.readline(_LONGEST_ROW).removeprefix(codecs.BOM_UTF8)
    if not chunk.translate(None, delimiter + quote).strip():  # Spark would take this line for the header.
        return False
    line_end = b"\r\n" if chunk.endswith(b"\r\n") else b"\n"
    while chunk:
        chunk = _to_end_of_row(chunk, content, quote)
        if not chunk.endswith(b"\n"):
            if content.read(1):
                return False
            chunk += line_end
        if not _are_plain_rows(chunk, delimiter, quote, line_end, width):
            return False
        chunk = content.read(_CHUNK)
    return True


def _to_end_of_row(chunk: bytes, content: IO[bytes], quote: bytes) -> bytes:
    rows, quotes = bytearray(chunk), chunk.count(quote)
    while (quotes % 2 or not rows.endswith(b"\n")) and len(rows) < _LONGEST_ROW:
        line = content.readline(_LONGEST_ROW)
        if not line:
            break
        rows += line
        quotes += line.count(quote)
    return bytes(rows)


def _are_plain_rows(rows: bytes, delimiter: bytes, quote: bytes, line_end: bytes, width: int) -> bool:
    try:
        rows.decode()
    except UnicodeDecodeError:
        return False
    pieces = rows.split(quote)
    if len(pieces) % 2 == 0 or b"\0" in rows:
        return False
    # Each quoted stretch shrinks to one quote, which must touch a delimiter or a line end on both sides.
    outside = quote.join(pieces[::2])
    mark, borders = re.escape(quote), re.escape(delimiter + quote)
    if len(pieces) > 1 and re.search(rb"%b(?:(?<=[^%b\n].)|[^%b\r\n])" % (mark, borders, borders), outside):
        return False
    if b"\r" in rows and rows.count(b"\r") != outside.count(b"\r\n"):  # Spark would drop it from a value.
        return False
    row = delimiter * (width - 1) + line_end
    if _has_only(row, outside, delimiter):
        return True
    return _has_only(row, re.sub(rb"(?m)^%b" % line_end, b"", outside), delimiter)  # Every reader skips empty lines.


def _has_only(row: bytes, text: bytes, delimiter: bytes) -> bool:
    """Whether the text's delimiters and line ends are repeats of those of `row`."""
    all_else = bytes(range(256)).translate(None, delimiter + b"\r\n")
    skeleton = text.translate(None, all_else)
    return skeleton == row * (len(skeleton) // len(row))


def _lines(content: IO[bytes], layout: CsvLayout) -> Iterable[str]:
    text = io.TextIOWrapper(content, "utf-8-sig" if layout.encoding == "utf-8" else layout.encoding, newline="")
    lines: Iterable[str] = islice(text, layout.title_rows, None)
    if layout.footer_rows:
        lines = _above_footer(lines, layout)
    if layout.escape:
        lines = _with_lone_escapes_doubled(lines, layout.escape, layout.delimiter + layout.quote)
    return lines


def _above_footer(lines: Iterable[str], layout: CsvLayout) -> Iterator[str]:
    """The footer ends with the last line that has a value, however many empty ones follow."""
    held: deque[str] = deque()
    nothing = f"{layout.delimiter}{layout.quote} \t\r\n"
    for line in lines:
        held.append(line)
        if line.strip(nothing):
            while len(held) > layout.footer_rows:
                yield held.popleft()


def _with_lone_escapes_doubled(lines: Iterable[str], escape: str, special: str) -> Iterator[str]:
    r"""The `csv` module drops an escape before any character, and would make `C:temp` of `C:\temp`."""
    mark = re.escape(escape)
    escapes = re.compile(rf"({mark}[{mark}{re.escape(special)}\r\n])|{mark}")
    for line in lines:
        yield escapes.sub(lambda match: match[1] or escape * 2, line)
