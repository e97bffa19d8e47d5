"""A source's column types as a stage's. Where they differ, the stage's is the wider."""

import re
from contextlib import suppress

from sqlglot import exp
from sqlglot.errors import SqlglotError

#: For numbers of no stated precision.
WIDE_DECIMAL = "decimal(38,10)"
_MAX_PRECISION = 38
#: Patterns for sqlglot's names of types.
_TYPES = {
    "BOOLEAN|BIT": "boolean",
    "U?TINYINT|SMALLINT|SMALLSERIAL|YEAR": "smallint",
    "INT|U?MEDIUMINT|USMALLINT|SERIAL": "int",
    "BIGINT|UINT|BIGSERIAL": "bigint",
    "UBIGINT": "decimal(20,0)",
    "(SMALL)?MONEY": "decimal(19,4)",
    "U?DOUBLE|FLOAT": "double",
    "DATE(32)?": "date",
    "(SMALL)?DATETIME.*|TIMESTAMP.*": "timestamp",
    "(VAR)?BINARY|.*BLOB|IMAGE|ROWVERSION": "binary",
    "N?(VAR|BP)?CHAR|.*TEXT|.*STRING|NAME|UUID|ENUM.*|SET|JSONB?|XML|INET|TIME(TZ)?": "string",
    "ARRAY|MAP|STRUCT|VARIANT|OBJECT|SUPER": "string",
}
#: Where a type holds more than its name says.
_WIDER = {
    "oracle": {"date": "timestamp", "int": "bigint", "smallint": "bigint"},
    **{dialect: {"int": "bigint", "smallint": "bigint"} for dialect in ("snowflake", "sqlite", "bigquery")},
}
_UNKNOWN_TO_SQLGLOT = {"raw": "binary", "long raw": "binary", "ntext": "string", "nclob": "string", "citext": "string"}


def stage_type(written: str, dialect: str) -> tuple[str, bool]:
    """The type, and whether it is sure to hold every value.

    >>> stage_type("NUMBER (10 , 2)", "oracle"), stage_type("timestamp", "tsql"), stage_type("geography", "tsql")
    (('decimal(10,2)', True), ('binary', True), ('string', False))
    """
    if re.search(r"[\[<]", written):
        return "string", True
    name, sizes = "", re.findall(r"-?\d+", written.partition("(")[2].replace("- ", "-").replace("*", "38"))
    bare = " ".join(re.sub(r"\(.*\)", " ", written).lower().split())
    with suppress(SqlglotError, ValueError, IndexError, TypeError):
        name = exp.DataType.build(bare, dialect=dialect).this.name
    if name in ("DECIMAL", "UDECIMAL", "BIGDECIMAL"):
        precision, scale = map(float, [*sizes, "0", "0"][:2])
        exact = 0 <= scale <= precision <= _MAX_PRECISION and precision > 0
        if precision > _MAX_PRECISION > scale >= 0:
            return f"decimal({_MAX_PRECISION},{scale:.0f})", False
        return (f"decimal({precision:.0f},{scale:.0f})", True) if exact else (WIDE_DECIMAL, False)
    if name == "BIT" and sizes not in ([], ["1"]):
        return "string", False
    found = next((kind for names, kind in _TYPES.items() if re.fullmatch(names, name)), _UNKNOWN_TO_SQLGLOT.get(bare))
    return (_WIDER.get(dialect, {}).get(found, found), True) if found else ("string", False)
