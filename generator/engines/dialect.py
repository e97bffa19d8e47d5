"""The statements of Databricks SQL that both local engines lack: ignored, refused, or put another way."""

from generator.engines.errors import LocalError, needs_databricks
from generator.sql.blanks import doubled_quotes, edited
from generator.sql.editable import Statement

CREATE_VIEW = r"CREATE (OR REPLACE )?VIEW"
CREATE_TEMPORARY_VIEW = r"CREATE (OR REPLACE )?TEMP(ORARY)? VIEW"
CREATE_TABLE = r"(CREATE (OR REPLACE )?|REPLACE )TABLE"

#: Statements about layout, statistics, caches and rights, none of which a local warehouse has.
_WITHOUT_EFFECT = (
    r"OPTIMIZE|VACUUM|ANALYZE TABLE|GRANT|REVOKE|COMMENT ON|CREATE CATALOG|(UN)?SET TAG"
    r"|CACHE|UNCACHE|CLEAR CACHE|REFRESH TABLE"
)
_CLAUSES_WITHOUT_EFFECT = (("OWNER", "TO"), ("SET", "TAGS"), ("UNSET", "TAGS"))
_ONLY_ON_DATABRICKS = {
    "COPY INTO": "COPY INTO",
    r"(CREATE (OR (REPLACE|REFRESH) )?|REFRESH )MATERIALIZED VIEW": "materialized views",
    r"(CREATE (OR (REPLACE|REFRESH) )?|REFRESH )STREAMING TABLE": "streaming tables",
    r"CREATE (OR REPLACE )?PROCEDURE|CALL": "procedures",
    r"CREATE (EXTERNAL )?VOLUME": "CREATE VOLUME",
    r"CREATE (OR REPLACE )?GLOBAL": "global temporary views",
    r"CREATE (OR REPLACE )?TEMP(ORARY)? TABLE": "temporary tables",
    r"UNDROP": "UNDROP",
}
_FUNCTIONS_ONLY_ON_DATABRICKS = ("READ_FILES", "CLOUD_FILES", "READ_KAFKA", "AI_QUERY", "IS_ACCOUNT_GROUP_MEMBER")


def has_no_effect(statement: Statement) -> bool:
    if statement.starts("ALTER"):
        return any(statement.find(*clause) for clause in _CLAUSES_WITHOUT_EFFECT)
    return statement.starts(_WITHOUT_EFFECT)


def must_run_locally(statement: Statement) -> None:
    for start, what in _ONLY_ON_DATABRICKS.items():
        if statement.starts(start):
            raise needs_databricks(what)
    for function in _FUNCTIONS_ONLY_ON_DATABRICKS:
        if statement.calls(function):
            raise needs_databricks(function.lower())
    if any(statement.word(at + 1) == "." for at in statement.places("INFORMATION_SCHEMA")):
        raise needs_databricks("queries on information_schema")
    for at in statement.places("RECURSIVE"):
        if statement.word(at - 1) == "WITH" and statement.word(at + 1) != "AS":
            raise needs_databricks("WITH RECURSIVE")
    has_keys = any(statement.word(at - 1) in ("PRIMARY", "FOREIGN") for at in statement.places("KEY"))
    if has_keys and statement.starts(f"{CREATE_TABLE}|ALTER TABLE") and "SELECT" not in statement.words:
        raise needs_databricks("primary and foreign keys")
    if statement.starts("ALTER (TABLE|VIEW)") and statement.find("RENAME", "TO"):
        raise LocalError("a local table or view cannot be renamed; create the new one from it, and drop it")


def portable(statement: Statement) -> Statement:
    for rewrite in (_quotes, _setting, _cached_query, _restore, _truncate, _clone):
        statement = rewrite(statement)
    return statement


def delete_by_overwrite(statement: Statement) -> Statement:
    """Open Delta takes no subquery in a DELETE."""
    if not (statement.starts("DELETE FROM") and statement.target and "SELECT" in statement.words):
        return statement
    table = statement.part(2, statement.target.after)
    return Statement(f"INSERT OVERWRITE {table} SELECT * FROM {table} EXCEPT ALL SELECT * {statement.part(1)}")


def _quotes(statement: Statement) -> Statement:
    quotes = doubled_quotes(statement.tokens, 0, len(statement.words)) if statement.words else []
    if not quotes:
        return statement
    return Statement(edited(statement.text, 0, len(statement.text), quotes).text)


def _setting(statement: Statement) -> Statement:
    """Both engines would take Databricks' short name for that of a new setting, which has no effect."""
    if not statement.starts("SET (TIMEZONE|ANSI_MODE) ="):
        return statement
    value = statement.part(3).strip("'\"")
    if statement.word(1) == "TIMEZONE":
        return Statement(f"SET TIME ZONE '{value}'")
    return Statement(f"SET spark.sql.ansi.enabled = {value}")


def _cached_query(statement: Statement) -> Statement:
    """`CACHE TABLE name AS query` also makes a temporary view."""
    name = statement.target
    if not (name and statement.starts("CACHE")):
        return statement
    query = name.after
    if statement.word(query) == "OPTIONS":
        query = statement.after_group(query + 1)
    if statement.word(query) == "AS":
        query += 1
    return Statement(f"CREATE TEMPORARY VIEW {statement.part(name.first, name.after)} AS {statement.part(query)}")


def _restore(statement: Statement) -> Statement:
    if statement.starts("RESTORE") and statement.word(1) != "TABLE":
        return statement.edited([(0, 1, "RESTORE TABLE")])
    return statement


def _truncate(statement: Statement) -> Statement:
    if statement.starts("TRUNCATE TABLE") and not statement.find("PARTITION"):
        return statement.edited([(0, 2, "DELETE FROM")])
    return statement


def _clone(statement: Statement) -> Statement:
    """A copy of the rows. Open Delta has only shallow clones, which would name files by a temporary path."""
    if not (statement.starts(CREATE_TABLE) and statement.target):
        return statement
    clone = statement.target.after
    if statement.word(clone) in ("DEEP", "SHALLOW"):
        clone += 1
    if statement.word(clone) != "CLONE":
        return statement
    clauses = statement.find("TBLPROPERTIES") or statement.find("LOCATION") or len(statement.words)
    head, source = statement.part(0, statement.target.after), statement.part(clone + 1, clauses)
    return Statement(f"{head} {statement.part(clauses)} AS SELECT * FROM {source}")
