"""A source table as a stage: where it is read from, and its columns' names and types."""

import re
import unicodedata
import zlib
from typing import Any

from generator.bundle.emitter import OneLine
from generator.diagnostics.problems import Refusal
from generator.importers.proposal import Notes, claim
from generator.importers.tables_source import SourceTable
from generator.importers.tables_types import WIDE_DECIMAL, stage_type
from generator.loads.common.columns import BOOKKEEPING, FLOATS
from generator.loads.stage.stage import StageSettings
from generator.model.names import as_key, quoted

DEFAULT_SCHEMA = "raw"
SECRETS = {"user": "{{secrets/source/user}}", "password": "{{secrets/source/password}}"}
_FORMATS = ("csv", "json", "parquet")
#: Names that generated tables and their views use.
_OURS = re.compile(rf"{'|'.join(BOOKKEEPING)}|load_seq|hashdiff|hash_key|is_deleted|valid_(from|to)|(gen|hk)_.*")


def entity_name(name: str) -> str:
    """
    >>> entity_name("OrderDetails"), entity_name("Order Details"), entity_name("CUSTOMER")
    ('order_details', 'order_details', 'customer')
    >>> entity_name("顧客") != entity_name("注文")
    True
    """
    if not re.search("[A-Za-z]", unicodedata.normalize("NFKD", name)):
        return f"table_{zlib.crc32(name.lower().encode()):08x}"
    return as_key(re.sub("(?<=[a-z])(?=[A-Z])", "_", name)).lower()[:60].rstrip("_")


def stage_source(name: tuple[str, ...], source: str | None) -> dict[str, Any]:
    """`source` is a schema, a path with `{table}` in it, or a JDBC address."""
    if source is None or re.fullmatch(r"[\w-]+(\.[\w-]+)?", source):
        schema = source.split(".") if source else name[-3:-1] if len(name) > 2 else [DEFAULT_SCHEMA]
        return {"table": ".".join(quoted(part.lower()) for part in (*schema, name[-1]))}
    if source.startswith("jdbc:"):
        mark = "`" if source.startswith(("jdbc:mysql", "jdbc:mariadb")) else '"'
        parts = (part if re.fullmatch(r"\w+", part) else mark + part.replace(mark, 2 * mark) + mark for part in name)
        return {"jdbc": {"url": source, "table": ".".join(parts), **SECRETS}}
    if "{table}" in source and (ending := source.rpartition(".")[2].lower()) in _FORMATS:
        return {ending: OneLine(path=source.replace("{table}", name[-1]))}
    raise Refusal(
        "--source takes a schema (raw, or lake.raw), a jdbc: address, or a path such as {landing}/{dt}/{table}.csv "
        "that ends in .csv, .json or .parquet"
    )


def reads(stage: StageSettings, source: dict[str, Any]) -> bool:
    """Whether a stage of the project reads this source."""
    ((kind, wanted),) = source.items()
    given = stage.model_dump(by_alias=True)[kind]
    if isinstance(given, dict):
        return all(given[key] == value for key, value in wanted.items() if key not in SECRETS)
    return bool(given and given.lower() == wanted)


def stage_columns(table: SourceTable, dialect: str, notes: Notes) -> dict[str, OneLine]:
    """Each has its `type`, and its name in the source as `from`."""
    columns, taken = {}, set[str]()
    in_keys = {name.lower() for name in table.primary_key}
    for column in table.columns:
        plain = unicodedata.normalize("NFC", column.name).lower()
        wish = (plain if re.fullmatch(r"\w+", plain) else "_".join(re.findall(r"\w+", plain)))[:200] or "column"
        name = claim(taken, f"src_{wish}" if _OURS.fullmatch(wish) else wish)
        kind, sure = stage_type(column.type, dialect)
        if kind in FLOATS and column.name.lower() in in_keys:
            kind, sure = WIDE_DECIMAL, False
        if not sure:
            notes.to_check.append(f"`{table}.{column.name}` ({column.type or 'no type'}) is staged as {kind}")
        columns[name] = OneLine({"type": kind, "from": column.name})
    return columns
