"""Makes the warehouse folder a session's catalog.

Neither engine has a metastore here, so a table or view is registered from its files when a statement first names it.
Neither has Unity Catalog, so three-part names are folded into two.
"""

import re
import shutil
import threading
from collections import defaultdict
from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import dataclass, field
from glob import glob
from pathlib import Path
from typing import Any

from generator.engines.dialect import portable
from generator.engines.folder import StoredName, WarehouseFolder, replace_text
from generator.engines.interrupts import raise_if_pending
from generator.runtime.sql import literal, name_parts, quoted
from generator.sql.tokens import Mention, Statement

CREATE_VIEW = r"CREATE (OR REPLACE )?VIEW"
CREATE_TEMPORARY = r"CREATE (OR REPLACE )?TEMP(ORARY)? VIEW"
CREATE_TABLE = r"(CREATE (OR REPLACE )?|REPLACE )TABLE"
FILE_FORMATS = ("csv", "json", "parquet", "text", "delta")
#: Statements about layout, statistics and rights, none of which a local warehouse has.
_WITHOUT_EFFECT = r"OPTIMIZE|VACUUM|ANALYZE TABLE|GRANT|REVOKE|COMMENT ON"
_FOLDER_NAME = re.compile(r"[a-z0-9_-]+")
# Both engines fail or duplicate rows when two lanes change one table at once, so they take turns.
_WRITING: defaultdict[Path, threading.RLock] = defaultdict(threading.RLock)


class LocalError(Exception):
    """A statement that the local warehouse refuses, most often because the engine would get it wrong in silence."""


@dataclass
class Registered:
    """What the engine's own catalog already holds."""

    names: set[str | StoredName] = field(default_factory=set)
    lock: threading.RLock = field(default_factory=threading.RLock)


class Catalog:
    def __init__(self, spark: Any, warehouse: WarehouseFolder, home: Path, own: str, registered: Registered) -> None:
        """`home` is the tables folder under a name that the engine can take; `own` is the bundle's catalog."""
        self.spark, self.warehouse, self.home, self.registered = spark, warehouse, home, registered
        self.own = self.current_catalog = own.lower()
        self.current_schema = "default"
        self.temporary: set[str] = set()
        self.send: Callable[..., Any] = spark.sql  # The engine's own, taken before `intercept` replaces it.

    def sql(self, text: str, *arguments: Any, **options: Any) -> Any:
        raise_if_pending()
        statement = Statement(text)
        if statement.starts(_WITHOUT_EFFECT) or self._about_schemas(statement):
            return self.nothing()
        if statement.starts("ALTER TABLE") and statement.find("RENAME", "TO"):
            raise LocalError("a local table cannot be renamed; create the new one from it, and drop it")
        if statement.starts("ALTER VIEW"):
            statement = self._redefined(statement)
        if statement.starts("SHOW (TABLES|VIEWS|SCHEMAS|DATABASES)"):
            self.register_all()
        if statement.starts(CREATE_TEMPORARY) and statement.target:
            self.temporary.add(statement.target.parts[-1].lower())
        statement = portable(self._qualified(statement), self.columns)
        if not statement.target or not (target := self._stored_name(statement.target.parts)):
            result = self.execute(statement, None, *arguments, **options)
            if statement.starts("DROP") and statement.target:
                self.temporary.discard(statement.target.parts[-1].lower())
            return result
        only_appends = statement.starts("INSERT INTO") and len(statement.tables) == 1 and not statement.find("REPLACE")
        with nullcontext() if only_appends else _WRITING[self.warehouse.folder(target)]:
            return self._change(statement, target, *arguments, **options)

    def execute(self, statement: Statement, target: StoredName | None, *arguments: Any, **options: Any) -> Any:
        """Runs a statement whose tables are all registered and named in full."""
        return self.send(statement.text, *arguments, **options)

    def columns(self, query: str) -> list[str]:
        return list(self.execute(Statement(query), None).columns)

    def nothing(self) -> Any:
        return already_known(self.spark.range(0), [])

    def resolve(self, name: str, creating: bool = False) -> str:
        """The engine's name for one that was given to the DataFrame API."""
        return self._resolve(name_parts(name), creating) or name

    def has_schema(self, name: str) -> bool:
        return (self.warehouse.tables / self._schema(name_parts(name))).is_dir()

    def has_table(self, name: str) -> bool:
        table = self._stored_name(name_parts(name))
        return self.warehouse.has(table) if table else name.lower() in self.temporary

    def register_all(self) -> None:
        for table in self.warehouse.listing():
            self._register(table)

    def drop(self, table: StoredName) -> None:
        """Both engines would keep the files, and hand the old rows to the next table of that name."""
        kind = "VIEW" if self.warehouse.view_file(table).exists() else "TABLE"
        self.send(f"DROP {kind} IF EXISTS {quoted(*table)}").collect()
        self.registered.names.discard(table)
        self.warehouse.view_file(table).unlink(missing_ok=True)
        shutil.rmtree(self.warehouse.folder(table), ignore_errors=True)

    def _change(self, statement: Statement, target: StoredName, *arguments: Any, **options: Any) -> Any:
        is_table, is_view = self.warehouse.has_table(target), self.warehouse.view_file(target).exists()
        name, about_view = ".".join(target), statement.starts(f"{CREATE_VIEW}|DROP VIEW")
        creates = statement.starts(f"{CREATE_VIEW}|{CREATE_TABLE}")
        if creates and (is_table or is_view) and statement.starts(r"\w+ \w+ IF NOT EXISTS"):
            return self.nothing()
        if is_table if about_view else is_view:
            kind = "table" if is_table else "view"
            raise LocalError(f"{name} is a {kind}; to make it something else, first run DROP {kind.upper()} {name}")
        if creates and (is_table or is_view) and "REPLACE" not in statement.words[:3]:
            raise LocalError(f"[TABLE_OR_VIEW_ALREADY_EXISTS] {name} already exists")
        if statement.starts("DROP") and (is_table or is_view):
            self.drop(target)
            return self.nothing()
        if creates and not is_table:  # What a failed first write left behind.
            shutil.rmtree(self.warehouse.folder(target), ignore_errors=True)
        if statement.starts(CREATE_TABLE) and not statement.find("LOCATION"):
            using = statement.find("USING")
            if using and using < (statement.find("AS") or using + 1) and statement.word(using + 1) != "DELTA":
                raise LocalError(f"{name}: the local warehouse holds Delta tables only")
        result = self.execute(statement, target, *arguments, **options)
        if statement.starts(CREATE_VIEW):
            replace_text(self.warehouse.view_file(target), statement.text + "\n")
        if creates:
            self.registered.names.add(target)
        return result

    def _redefined(self, statement: Statement) -> Statement:
        """`ALTER VIEW v AS query`, as the CREATE statement that the view's file holds from then on."""
        name = statement.target
        if not name or statement.word(name.after) != "AS":
            raise LocalError("of ALTER VIEW, only ALTER VIEW ... AS runs locally; use CREATE OR REPLACE VIEW")
        view = self._stored_name(name.parts)
        if not view:
            return Statement(f"CREATE OR REPLACE TEMPORARY VIEW {statement.part(name.first)}")
        if not self.warehouse.view_file(view).exists():
            raise LocalError(f"[TABLE_OR_VIEW_NOT_FOUND] there is no view {'.'.join(view)}")
        old = Statement(self.warehouse.view_file(view).read_text(encoding="utf-8"))
        # The view keeps its comment and properties. Its list of columns goes with the old query.
        first = old.tables[0].after
        if old.word(first) == "(":
            first = old.after_group(first)
        kept = old.part(first, old.find("AS", start=first))
        return Statement(f"CREATE OR REPLACE VIEW {quoted(*view)} {kept} {statement.part(name.after)}")

    def _about_schemas(self, statement: Statement) -> bool:
        """Carries out USE and CREATE SCHEMA, and says whether the statement was one of those."""
        if statement.starts("DROP (SCHEMA|DATABASE)"):
            raise LocalError(f"to drop a local schema, delete its folder in {self.warehouse.tables}")
        if not statement.starts("USE|SET CATALOG|CREATE (SCHEMA|DATABASE)"):
            return False
        keywords = 1 + (statement.word(1) in ("CATALOG", "SCHEMA", "DATABASE")) + 3 * (statement.word(2) == "IF")
        if not (mention := statement.name_at(keywords)):
            raise LocalError(f"expected a name in: {statement.text}")
        if statement.word(1) == "CATALOG":
            self.current_catalog, self.current_schema = mention.parts[0].lower(), "default"
        elif statement.starts("CREATE"):
            self._register_schema(self._schema(mention.parts), creating=True)
        else:
            self._register_schema(schema := self._schema(mention.parts))
            self.send(f"USE DATABASE {quoted(schema)}")
            *catalog, self.current_schema = (part.lower() for part in mention.parts)
            self.current_catalog = catalog[0] if catalog else self.current_catalog
        return True

    def _qualified(self, statement: Statement) -> Statement:
        def name(mention: Mention) -> str | None:
            if mention.parts[0].lower() in FILE_FORMATS and "/" in mention.parts[-1]:
                must_exist(mention.parts[-1])
                return None
            if mention is not statement.target:
                is_function = statement.word(mention.after) == "(" and len(mention.parts) == 1
                return None if is_function else self._resolve(mention.parts)
            # A view that is about to be replaced or dropped may no longer be valid.
            replaced = statement.starts(f"{CREATE_VIEW}|DROP VIEW")
            return self._resolve(mention.parts, statement.starts("CREATE|REPLACE"), register=not replaced)

        return statement.edited((each.first, each.after, new) for each in statement.tables if (new := name(each)))

    def _resolve(self, parts: list[str], creating: bool = False, register: bool = True) -> str | None:
        if not (table := self._stored_name(parts)):
            return quoted(parts[0].lower()) if len(parts) == 1 else None
        if creating:
            _check_name(table.name)
            self._register_schema(table.schema, creating=table.schema == "default")
        if not self.warehouse.has(table):
            return quoted(*table) if creating or len(parts) > 1 else None
        self._register_schema(table.schema)
        if register:
            self._register(table)
        return quoted(*table)

    def _stored_name(self, parts: list[str]) -> StoredName | None:
        """None for a temporary view, and for what can be no table of the warehouse."""
        if not 0 < len(parts) <= 3 or (len(parts) == 1 and parts[0].lower() in self.temporary):
            return None
        if any("/" in part or part.startswith(".") for part in parts):
            return None
        return StoredName(self._schema(parts[:-1] or [self.current_schema]), _folder_name(parts[-1]))

    def _schema(self, parts: list[str]) -> str:
        catalog, schema = (part.lower() for part in [self.current_catalog, *parts][-2:])
        return _folder_name(schema if catalog in (self.own, "spark_catalog") else f"{catalog}__{schema}")

    def _register_schema(self, schema: str, creating: bool = False) -> None:
        with self.registered.lock:
            if schema in self.registered.names:
                return
            _check_name(schema)
            if creating:
                (self.warehouse.tables / schema).mkdir(exist_ok=True)
            elif not (self.warehouse.tables / schema).is_dir():
                raise LocalError(f"[SCHEMA_NOT_FOUND] there is no schema `{schema}`; CREATE SCHEMA makes one")
            self.send(f"CREATE SCHEMA IF NOT EXISTS {quoted(schema)} LOCATION {literal(str(self.home / schema))}")
            self.registered.names.add(schema)

    def _register(self, table: StoredName) -> None:
        with self.registered.lock:
            if table in self.registered.names:
                return
            self._register_schema(table.schema)
            if self.warehouse.has_table(table):
                location = literal(str(self.home.joinpath(*table)))
                self.send(f"CREATE TABLE IF NOT EXISTS {quoted(*table)} USING DELTA LOCATION {location}")
                self.registered.names.add(table)
                return
            view = Statement(self.warehouse.view_file(table).read_text(encoding="utf-8"))
            self.registered.names.add(table)  # First, or a view that names itself would never end.
            try:
                self.execute(self._qualified(view), None).collect()
            except BaseException:
                self.registered.names.discard(table)
                raise


def already_known(frame: Any, rows: list[Any]) -> Any:
    """Saves a DataFrame the trip to the engine for rows that are at hand. A load would make a dozen such trips."""
    frame.collect = rows.copy
    return frame


def must_exist(path: str) -> list[str]:
    """The files and folders that a path or pattern names. Sail would read none as no rows."""
    local = re.sub(r"^file:(//)?", "", path)
    if "://" in local:
        return [path]
    if found := [local] if Path(local).exists() else sorted(glob(local)):  # noqa: PTH207 (Path.glob takes no absolute pattern)
        return found
    raise LocalError(f"[PATH_NOT_FOUND] Path does not exist: {path}")


def _folder_name(name: str) -> str:
    """Unity Catalog takes a hyphen in a name, and Apache Spark does not."""
    return name.lower().replace("-", "_2d_")


def _check_name(name: str) -> None:
    if not _FOLDER_NAME.fullmatch(name):
        raise LocalError(f"`{name}`: the name of a local schema or table may hold only a-z, 0-9, `_` and `-`")
