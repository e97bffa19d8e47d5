"""Reads a CSV file in Python: for files that Spark would misread, and to name the line at which it gave up."""

from __future__ import annotations

import csv
import io
import re
from collections.abc import Iterator
from pathlib import Path

from .errors import RunError

_CHUNK = 2**22
_SPACES_ONLY = re.compile(r"\n[ \t]+[\r\n]")


def is_regular(file: str, delimiter: str, quote: str) -> bool:
    """Whether Spark reads it rightly. It would replace bytes that are not UTF-8, and let an open quote swallow rows."""
    with Path(file).open(encoding="utf-8-sig", newline="") as text:
        try:
            header = text.readline()
            names, quotes = header.lower().split(delimiter), header.count(quote)
            if not all(map(str.strip, names)) or len(set(map(str.strip, names))) < len(names):
                return False
            while chunk := text.read(_CHUNK) + text.readline():
                quotes += chunk.count(quote)
                if _SPACES_ONLY.search(f"\n{chunk}\n"):
                    return False
        except UnicodeDecodeError:
            return False
    return quotes % 2 == 0


def records(
    file: str, content: bytes | None, encoding: str, title_rows: int, delimiter: str, quote: str
) -> Iterator[list[str]]:
    """The header, and then each row that has a value. Without `content`, the file is opened."""
    csv.field_size_limit(2**31 - 1)
    raw = Path(file).open("rb") if content is None else io.BytesIO(content)  # noqa: SIM115 (closed with `text`)
    with io.TextIOWrapper(raw, "utf-8-sig" if encoding == "utf-8" else encoding, newline="") as text:
        reader, width, line = csv.reader(text, delimiter=delimiter, quotechar=quote, strict=True), 0, 1
        try:
            for _ in range(title_rows):
                text.readline()
            for record in reader:
                if any(map(str.strip, record)):
                    width = width or len(record)
                    if len(record) != width:
                        raise RunError(
                            f"{file}:{line + title_rows}: this row has {len(record)} fields, and the header has "
                            f"{width}; check its quotes, and `delimiter` and `title_rows`"
                        )
                    yield record
                line = reader.line_num + 1
        except csv.Error as error:
            raise RunError(f"{file}:{line + title_rows}: a quote is not closed as it should be ({error})") from None
        except UnicodeError:
            raise RunError(f"{file} is not {encoding} text; set `encoding`, such as cp1252 or utf-16") from None
    if not width:
        raise RunError(f"{file} is empty: it does not even have a header")
