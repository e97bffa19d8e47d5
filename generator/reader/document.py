"""What one file contributes to the metadata."""

import re
from pathlib import Path
from typing import Any, NamedTuple

from generator.diagnostics.problems import KeyPath, Place
from generator.model.limits import MAX_FILE_BYTES


class Document(NamedTuple):
    """Mappings, lists, text and None, shaped like the whole metadata; and the place of every value."""

    data: dict[str, Any]
    places: dict[KeyPath, Place]
    #: A sheet's notes that would be part of `depends_on` if that cell had been typed as `a,b` without quotes.
    spills: tuple[tuple[Place, str], ...] = ()


class Unreadable(Exception):
    """A file of which nothing can be used."""

    def __init__(self, message: str, line: int = 1) -> None:
        super().__init__(message)
        self.line = line


def check_size(file: Path) -> None:
    if (size := file.stat().st_size) > MAX_FILE_BYTES:
        raise Unreadable(f"this file has {size >> 20} MiB, and the limit is {MAX_FILE_BYTES >> 20}; split it")


def read_text(file: Path) -> str:
    check_size(file)
    try:
        text = file.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise Unreadable("this is not UTF-8 text; save the file as UTF-8", line) from None
    if "\0" in text:
        raise Unreadable(
            "this holds a NUL character; save the file as UTF-8", text.count("\n", 0, text.index("\0")) + 1
        )
    if conflict := re.search(r"^<{7} .*\n(?s:.*?)^>{7} ", text, re.MULTILINE) if "<<<<<<< " in text else None:
        raise Unreadable("this is an unresolved merge conflict", text.count("\n", 0, conflict.start()) + 1)
    return text
