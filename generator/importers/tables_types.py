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
#: Where a type holds more than its name says. Oracle's DATE has a time of day, and in these an INT is not 32 bits.
_WIDER = {
    "oracle": {"date": "timestamp", "int": "bigint", "smallint": "bigint"},
    "snowflake": {"int": "bigint", "smallint": "bigint"},
    "sqlite": {"int": "bigint", "smallint": "bigint"},
    "bigquery": {"int": "bigint", "smallint": "bigint"},
}
_UNKNOWN_TO_SQLGLOT = {"raw": "binary", "long raw": "binary", "ntext": "string", "nclob": "string", "citext": "string"}


def stage_type(written: str, dialect: str) -> tuple[str, bool]:
    """The type, and whether it is sure to hold every value.

    >>> stage_type("NUMBER (10 , 2)", "oracle"), stage_type("timestamp", "tsql"), stage_type("geography", "tsql")
    (('decimal(10,2)', True), ('binary', True), ('string', False))
    """
    if re.search(r"[\[<]", written):  # an array, a map or a struct
        return "string", True
    # Oracle writes `NUMBER(*,2)` for the highest precision, and allows a negative scale.
    sizes = re.findall(r"-?\d+", written.partition("(")[2].replace("- ", "-").replace("*", "38"))
    without_sizes = " ".join(re.sub(r"\(.*\)", " ", written).lower().split())
    name = ""
    with suppress(SqlglotError, ValueError, IndexError, TypeError):
        name = exp.DataType.build(without_sizes, dialect=dialect).this.name

    if name in ("DECIMAL", "UDECIMAL", "BIGDECIMAL"):
        return _decimal(*map(float, sizes[:2]))
    if name == "BIT" and sizes not in ([], ["1"]):  # Several bits are no truth value.
        return "string", False
    for names, kind in _TYPES.items():
        if re.fullmatch(names, name):
            return _WIDER.get(dialect, {}).get(kind, kind), True
    if without_sizes in _UNKNOWN_TO_SQLGLOT:
        return _UNKNOWN_TO_SQLGLOT[without_sizes], True
    return "string", False


def _decimal(precision: float = 0, scale: float = 0) -> tuple[str, bool]:
    if 0 < precision <= _MAX_PRECISION and 0 <= scale <= precision:
        return f"decimal({precision:.0f},{scale:.0f})", True
    if precision > _MAX_PRECISION > scale >= 0:
        return f"decimal({_MAX_PRECISION},{scale:.0f})", False
    return WIDE_DECIMAL, False
