"""Reading files on Sail, which takes a missing file for an empty one and ignores several options."""

import codecs
import json
import re
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

from generator.engines import sail_options
from generator.engines.catalog import Catalog
from generator.engines.errors import LocalError, needs_spark
from generator.engines.paths import must_exist

_PATTERN_CHARACTER = re.compile(r"[][{}*?\\]")


def load_files(
    catalog: Catalog, original: Any, reader: Any, path: Any = None, format: Any = None, schema: Any = None, **given: Any
) -> Any:
    """Stands in for `DataFrameReader.load`. What Sail cannot read as asked, it gets as a copy that it can."""
    reader.options(**given)
    options = {name.lower(): str(value).lower() for name, value in reader._options.items()}
    kind = (format or reader._format or "").lower()
    if kind == "jdbc":
        raise needs_spark("JDBC")
    sail_options.check_reader(kind, reader._options)
    paths = [path] if isinstance(path, str) else path or []
    found = []
    for pattern in paths:
        # A backslash keeps Spark from taking the next character for part of a pattern.
        found += [_exact_path(each, catalog) for each in must_exist(re.sub(r"\\(.)", r"\1", pattern))]
    if codecs.lookup(encoding := options.get("encoding") or options.get("charset") or "utf-8").name != "utf-8":
        found = [_copy(Path(file), catalog, encoding, str) for file in found]
    if kind == "json":
        reader.option("schemaInferMaxRecords", 2**31 - 1)  # By default, fields that first appear late are lost.
        whole, as_text = (options.get(name) == "true" for name in ("multiline", "primitivesasstring"))
        if whole or as_text:
            found = [
                _copy(Path(file), catalog, "utf-8-sig", lambda text: _json_lines(text, whole, as_text))
                for file in found
            ]
    return original(reader, found or None, format, schema)


def _exact_path(path: str, catalog: Catalog) -> str:
    """Sail takes `export[1].csv` for a pattern, has no way to escape it, and reads no rows. So it gets a link."""
    if "://" in path:
        return path
    source = Path(path).absolute()
    if not _PATTERN_CHARACTER.search(str(source)):
        return str(source)
    link = Path(tempfile.mkdtemp(dir=catalog.home.parent), _PATTERN_CHARACTER.sub("x", source.name))
    link.symlink_to(source)
    return str(link)


def _copy(source: Path, catalog: Catalog, encoding: str, change: Callable[[str], str]) -> str:
    folder = Path(tempfile.mkdtemp(dir=catalog.home.parent))
    for file in sorted(source.glob("[!._]*")) if source.is_dir() else [source]:
        try:
            (folder / file.name).write_bytes(change(file.read_bytes().decode(encoding)).encode())
        except ValueError as error:
            raise LocalError(f"{file} cannot be read: {error}") from None
    return str(folder if source.is_dir() else folder / source.name)


def _json_lines(text: str, whole: bool, as_text: bool) -> str:
    def plain(value: Any) -> Any:
        if isinstance(value, dict):
            return {key: plain(item) for key, item in value.items()}
        if isinstance(value, list):
            return list(map(plain, value))
        return json.dumps(value) if as_text and isinstance(value, bool) else value

    number = str if as_text else None
    documents = filter(str.strip, [text] if whole else text.split("\n"))
    values = [json.loads(document, parse_int=number, parse_float=number) for document in documents]
    rows = [row for value in values for row in (value if isinstance(value, list) else [value])]
    return "".join(json.dumps(plain(row)) + "\n" for row in rows)
