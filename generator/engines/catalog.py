"""Makes the warehouse folder a session's catalog. Every statement of a notebook passes through `Catalog.sql`."""

import shutil
import threading
from collections import defaultdict
from contextlib import nullcontext
from pathlib import Path
from typing import Any

from generator.engines import dialect, scripts
from generator.engines.dialect import CREATE_TABLE, CREATE_TEMPORARY_VIEW, CREATE_VIEW
from generator.engines.errors import LocalError
from generator.engines.folder import StoredName, replace_text
from generator.engines.functions import CREATE_FUNCTION, DROP_FUNCTION, Functions, SqlFunction
from generator.engines.interrupts import raise_if_pending
from generator.engines.names import DEFAULT_SCHEMA, SessionNames, must_suit_a_folder
from generator.engines.paths import must_exist
from generator.engines.registry import Registry, Send
from generator.engines.rewrites.passes import for_spark
from generator.engines.rewrites.probe import Fields, fields_of
from generator.runtime.sql import literal, name_parts, quoted
from generator.sql.tokens import Mention, Statement

FILE_FORMATS = ("csv", "json", "parquet", "text", "delta")
# Both engines fail or duplicate rows when two lanes change one table at once, so they take turns.
_WRITING: defaultdict[Path, threading.RLock] = defaultdict(threading.RLock)


class Catalog:
    """A session on Spark. `SailCatalog` adds what Sail needs besides."""

    #: The schema that the engine starts in.
    FIRST_SCHEMA = DEFAULT_SCHEMA

    def __init__(self, spark: Any, registry: Registry, own: str) -> None:
        """`own` is the bundle's catalog."""
        self.spark = spark
        self.send: Send = spark.sql  # The engine's own, taken before `intercept` replaces it.
        self.registry = registry
        self.warehouse, self.home = registry.warehouse, registry.home
        self.names = SessionNames(own.lower(), own.lower())
        self.functions = Functions(self.warehouse, self.names)
        self.changed: set[StoredName] = set()
        self._has_left_first_schema = False

    def sql(self, text: str, *arguments: Any, **options: Any) -> Any:
        raise_if_pending()
        statement = Statement(text)
        if scripts.is_script(statement):
            result = scripts.run(statement, lambda inner: self.sql(inner, *arguments, **options))
            return self.nothing() if result is None else result
        statement = dialect.portable(self._with_names_worked_out(statement, *arguments, **options))
        if dialect.has_no_effect(statement):
            return self.nothing()
        dialect.must_run_locally(statement)
        if statement.starts("USE|SET CATALOG|(CREATE|DROP) (SCHEMA|DATABASE)"):
            self._change_schema(statement)
            return self.nothing()
        if statement.starts(f"{CREATE_FUNCTION}|{DROP_FUNCTION}"):
            self.change_function(self._qualified(statement))
            return self.nothing()
        if statement.starts("ALTER VIEW"):
            statement = self._redefined(statement)
        if statement.starts("SHOW (TABLES|VIEWS|SCHEMAS|DATABASES)"):
            self.register_all()
        statement = dialect.delete_by_overwrite(self._qualified(statement))
        return self._run(statement, *arguments, **options)

    def execute(self, statement: Statement, target: StoredName | None, *arguments: Any, **options: Any) -> Any:
        """Runs a statement whose tables are all registered and named in full."""
        for function in self.functions.called_by(statement):
            if len(function.parts) > 1:  # A temporary one is there already.
                self.send(function.definition.text).collect()
        return self.send(for_spark(statement, self.fields, self.functions).text, *arguments, **options)

    def change_function(self, statement: Statement) -> None:
        def create(function: SqlFunction) -> None:
            self._register_for(function)
            self.execute(function.definition, None).collect()

        if statement.starts(CREATE_FUNCTION):
            self.functions.create(statement, check=create)
        elif dropped := self.functions.drop(statement):
            self.send(dropped.removal).collect()

    def fields(self, query: str) -> Fields:
        """The names and types that the engine gives a query's columns."""
        return fields_of(self.send(query))

    def nothing(self) -> Any:
        return already_known(self.spark.range(0), [])

    def resolve(self, name: str, creating: bool = False) -> str:
        """The engine's name for one that was given to the DataFrame API."""
        return self._resolve(name_parts(name), creating) or name

    def has_schema(self, name: str) -> bool:
        return (self.warehouse.tables / self.names.schema_folder(name_parts(name))).is_dir()

    def has_table(self, name: str) -> bool:
        parts = name_parts(name)
        if table := self.names.stored(parts):
            return self.warehouse.has(table)
        return self.names.is_temporary(parts)

    def register_all(self) -> None:
        for table in self.warehouse.listing():
            self._register(table)

    def drop(self, table: StoredName) -> None:
        """Both engines would keep the files, and hand the old rows to the next table of that name."""
        kind = "VIEW" if self.warehouse.view_file(table).exists() else "TABLE"
        self.send(f"DROP {kind} IF EXISTS {quoted(*table)}").collect()
        self.registry.dropped(table)
        self.warehouse.view_file(table).unlink(missing_ok=True)
        shutil.rmtree(self.warehouse.folder(table), ignore_errors=True)

    def _run(self, statement: Statement, *arguments: Any, **options: Any) -> Any:
        name = statement.target
        if not name:
            return self.execute(statement, None, *arguments, **options)
        if statement.starts(CREATE_TEMPORARY_VIEW):
            view = name.parts[-1].lower()
            if any(list(each.parts) == [view] for each in statement.tables[1:]):
                raise LocalError(f"[RECURSIVE_VIEW] the temporary view `{view}` cannot read itself")
            result = self.execute(statement, None, *arguments, **options)
            self.names.temporary_views.add(view)
            return result
        target = self.names.stored(name.parts)
        if not target:
            result = self.execute(statement, None, *arguments, **options)
            if statement.starts("DROP"):
                self.names.temporary_views.discard(name.parts[-1].lower())
            return result
        self.changed.add(target)
        only_appends = statement.starts("INSERT INTO") and len(statement.tables) == 1 and not statement.find("REPLACE")
        with nullcontext() if only_appends else _WRITING[self.warehouse.folder(target)]:
            return self._change(statement, target, *arguments, **options)

    def _change(self, statement: Statement, target: StoredName, *arguments: Any, **options: Any) -> Any:
        is_table, is_view = self.warehouse.has_table(target), self.warehouse.view_file(target).exists()
        creates = statement.starts(f"{CREATE_VIEW}|{CREATE_TABLE}")
        if is_table or is_view:
            if creates and statement.starts(r"\w+ \w+ IF NOT EXISTS"):
                return self.nothing()
            _must_suit_what_exists(statement, ".".join(target), is_view)
            if statement.starts("DROP"):
                self.drop(target)
                return self.nothing()
        if creates and not is_table:  # What a failed first write left behind.
            shutil.rmtree(self.warehouse.folder(target), ignore_errors=True)
        if statement.starts(CREATE_TABLE):
            _must_be_delta(statement, ".".join(target))
        result = self.execute(statement, target, *arguments, **options)
        if statement.starts(CREATE_VIEW):
            replace_text(self.warehouse.view_file(target), statement.text + "\n")
        if creates:
            self.registry.created(target)
        return result

    def _redefined(self, statement: Statement) -> Statement:
        """`ALTER VIEW v AS query`, as the CREATE statement that the view's file holds from then on."""
        name = statement.target
        if not name or statement.word(name.after) != "AS":
            raise LocalError("of ALTER VIEW, only ALTER VIEW ... AS runs locally; use CREATE OR REPLACE VIEW")
        view = self.names.stored(name.parts)
        if not view:
            return Statement(f"CREATE OR REPLACE TEMPORARY VIEW {statement.part(name.first)}")
        if not self.warehouse.view_file(view).exists():
            raise LocalError(f"[TABLE_OR_VIEW_NOT_FOUND] there is no view {'.'.join(view)}")
        old = Statement(self.warehouse.view_file(view).read_bytes().decode())
        # The view keeps its comment and properties. Its list of columns goes with the old query.
        first = old.tables[0].after
        if old.word(first) == "(":
            first = old.after_group(first)
        kept = old.part(first, old.find("AS", start=first))
        return Statement(f"CREATE OR REPLACE VIEW {quoted(*view)} {kept} {statement.part(name.after)}")

    def _change_schema(self, statement: Statement) -> None:
        """Carries out USE and CREATE SCHEMA."""
        if statement.starts("DROP"):
            raise LocalError(f"to drop a local schema, delete its folder in {self.warehouse.tables}")
        parts = _schema_named_by(statement)
        if statement.starts("CREATE"):
            self.registry.add_schema(self.names.schema_folder(parts), self.send, creating=True)
        elif statement.word(1) == "CATALOG":
            self.names.catalog, self.names.schema = parts[0], DEFAULT_SCHEMA
            if self._has_left_first_schema:  # Or the engine would still find short names in the last catalog.
                self.send(f"USE DATABASE {quoted(self.FIRST_SCHEMA)}")
        else:
            folder = self.names.schema_folder(parts)
            self.registry.add_schema(folder, self.send)
            self.send(f"USE DATABASE {quoted(folder)}")
            self.names.catalog, self.names.schema = [self.names.catalog, *parts][-2:]
            self._has_left_first_schema = True

    def _with_names_worked_out(self, statement: Statement, *arguments: Any, **options: Any) -> Statement:
        """Puts in the session's catalog and schema, and the names that IDENTIFIER computes."""
        if not statement.starts(f"{CREATE_VIEW}|{CREATE_FUNCTION}"):  # These ask when they are read.
            current = {
                "CURRENT_CATALOG": self.names.catalog or "spark_catalog",
                "CURRENT_SCHEMA": self.names.schema,
                "CURRENT_DATABASE": self.names.schema,
            }
            for function, name in current.items():
                calls = [at for at in statement.places(function) if statement.words[at + 1 : at + 3] == ["(", ")"]]
                statement = statement.edited((at, at + 3, literal(name)) for at in calls)
        for at in reversed(statement.places("IDENTIFIER")):
            is_call = statement.word(at + 1) == "(" and statement.word(at - 1) != "."
            if is_call and not statement.name_at(at):
                after = statement.after_group(at + 1)
                name = self.sql(f"SELECT {statement.part(at + 1, after)} AS name", *arguments, **options).collect()
                statement = statement.edited([(at, after, quoted(*name_parts(name[0][0] or "")))])
        return statement

    def _qualified(self, statement: Statement) -> Statement:
        """Registers what a statement names, and gives it the engine's names."""
        edits = []
        renamed = {}
        for mention in statement.tables:
            if name := self._engine_name(statement, mention):
                edits.append((mention.first, mention.after, name))
                if len(mention.parts) == 3:
                    renamed[tuple(map(str.lower, mention.parts))] = name
        edits += _columns_named_in_full(statement, renamed)
        statement = self.functions.qualified(statement.edited(edits))
        for function in self.functions.called_by(statement):
            self._register_for(function)
        return statement

    def _register_for(self, function: SqlFunction) -> None:
        if len(function.parts) > 1:
            self.registry.add_schema(function.parts[0], self.send)
        for mention in function.definition.tables:
            self._engine_name(function.definition, mention)

    def _engine_name(self, statement: Statement, mention: Mention) -> str | None:
        parts = list(mention.parts)
        if parts[0].lower() in FILE_FORMATS and "/" in parts[-1]:
            must_exist(parts[-1])
            return None
        if mention != statement.target or statement.starts(CREATE_FUNCTION):
            is_function = statement.word(mention.after) == "("
            return None if is_function else self._resolve(parts)
        if statement.starts(CREATE_TEMPORARY_VIEW):
            return quoted(parts[-1].lower())
        # What is about to be replaced or dropped may no longer be readable.
        is_going = statement.starts(f"{CREATE_VIEW}|DROP")
        return self._resolve(parts, statement.starts("CREATE|REPLACE"), register=not is_going)

    def _resolve(self, parts: list[str], creating: bool = False, register: bool = True) -> str | None:
        if creating and self.names.is_temporary(parts):  # A temporary view hides a table only from readers.
            parts = [self.names.schema, *parts]
        table = self.names.stored(parts)
        if not table:
            return quoted(parts[0].lower()) if len(parts) == 1 else None
        if creating:
            must_suit_a_folder(table.name)
            self.registry.add_schema(table.schema, self.send, creating=table.schema == DEFAULT_SCHEMA)
            self.changed.add(table)
        if self.warehouse.has(table):
            self.registry.add_schema(table.schema, self.send)
            if register:
                self._register(table)
        elif len(parts) == 1 and not creating:
            return None  # It may be no table at all, so the engine judges it as written.
        return quoted(*table)

    def _register(self, table: StoredName) -> None:
        self.registry.add(table, self.send, lambda view: self.execute(self._qualified(Statement(view)), None).collect())


def already_known(frame: Any, rows: list[Any]) -> Any:
    """Saves a DataFrame the trip to the engine for rows that are at hand. A load would make a dozen such trips."""
    frame.collect = rows.copy
    return frame


def _schema_named_by(statement: Statement) -> list[str]:
    first = 1
    if statement.word(first) in ("CATALOG", "SCHEMA", "DATABASE"):
        first += 1
    if statement.word(first) == "IF":
        first += len(["IF", "NOT", "EXISTS"])
    if mention := statement.name_at(first):
        return [part.lower() for part in mention.parts]
    if statement.word(first).startswith(("'", '"')):  # As in USE CATALOG 'main'.
        return [statement.word(first)[1:-1].lower()]
    raise LocalError(f"expected a name in: {statement.text}")


def _columns_named_in_full(statement: Statement, renamed: dict[tuple[str, ...], str]) -> list[tuple[int, int, str]]:
    """The edits that make `catalog.schema.table.column` follow its table to the engine's name."""
    edits = []
    for dot in statement.places(".") if renamed else ():
        name = statement.name_at(dot - 1)
        table = name and renamed.get(tuple(map(str.lower, name.parts[:3])))
        if table and statement.word(dot + 4) == ".":
            edits.append((dot - 1, dot + 4, table))
    return edits


def _must_suit_what_exists(statement: Statement, name: str, is_view: bool) -> None:
    if statement.starts(f"{CREATE_VIEW}|DROP VIEW") != is_view:
        kind = "view" if is_view else "table"
        raise LocalError(f"{name} is a {kind}; to make it something else, first run DROP {kind.upper()} {name}")
    if statement.starts("CREATE (TABLE|VIEW)"):
        raise LocalError(f"[TABLE_OR_VIEW_ALREADY_EXISTS] {name} already exists")


def _must_be_delta(create: Statement, name: str) -> None:
    using, query = create.find("USING"), create.find("AS") or len(create.words)
    if using and using < query and create.word(using + 1) != "DELTA" and not create.find("LOCATION"):
        raise LocalError(f"{name}: the local warehouse holds Delta tables only")
