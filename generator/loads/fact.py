"""`fact`: a row for each event, with the key that each dimension's member had when it happened."""

from typing import Annotated, NamedTuple

from pydantic import AfterValidator, Field

from generator.loads.bridge import Bridge
from generator.loads.common.kind import Kind, Program
from generator.loads.common.scope import Scope
from generator.loads.dimension import Dimension
from generator.loads.link import Link
from generator.loads.python import Python
from generator.loads.sql import Sql
from generator.loads.vault.columns import (
    SPELLED_ONCE,
    Column,
    ColumnName,
    ColumnNames,
    NewName,
    SomeColumns,
    columns_in,
    distinct,
    enclosed,
    require,
    shorthand,
)
from generator.loads.vault.events import Events, events_of
from generator.loads.vault.generated import GeneratedKind, hashing, named, refuse, tables_of
from generator.model.hashing import Value
from generator.model.problems import listed
from generator.model.settings import Many, Settings, Text


class Reference(Settings):
    """A dimension that the fact refers to. Its name alone is enough."""

    dimension: Text
    """The dimension."""
    role: ColumnName | None = None
    """What it is to the fact; its column is `ROLE_key`. It also chooses among a link's roles."""
    key: ColumnNames = ()
    """The columns that hold its business key. Default: the link's reference, or the hub's own names."""


class FactSettings(Settings):
    """The events, and what to keep of them."""

    source: Text
    """A link, a bridge, or a `sql` or `python` load of business rules."""
    satellites: Annotated[Many[Text], AfterValidator(distinct)] = ()
    """Satellites whose current columns it may use. Without a current row in one of a link, there is no event."""
    columns: Annotated[dict[NewName, Annotated[Column, shorthand("type", Column)]], Field(min_length=1), SPELLED_ONCE]
    """Its measures and its other columns, with their types."""
    grain: SomeColumns
    """The columns that identify a row. Two rows with the same values fail the load."""
    at: ColumnName | None = None
    """Its date or timestamp column that says when the event happened. Default: when the link's row first came."""
    dimensions: Many[Annotated[Reference, shorthand("dimension", Reference)]] = ()
    """The dimensions to look keys up in."""


class Lookup(NamedTuple):
    dimension: Dimension
    column: str
    #: The member's hash key: its column in the dimension, and its SQL here.
    hash_key: str
    sql: str


class Fact(GeneratedKind):
    """A fact table."""

    fact: FactSettings
    """The source, the grain and the dimensions."""

    def generate(self, scope: Scope) -> Program:
        settings = self.fact
        source: Kind = named(scope, settings.source, (Link, Bridge, Sql, Python), "fact", "source")
        events = events_of(scope, source, settings.satellites) if isinstance(source, Link | Bridge) else None
        if not events and (settings.satellites or not settings.at):
            message = f"`{source.name}` is no link or bridge, so the fact needs `at`, and can have no `satellites`"
            refuse(scope, message, "fact", "satellites" if settings.satellites else "source")
        used: dict[str, str] = {}

        def column(name: str, *path: str | int) -> str:
            used[name] = events.sql(scope, name, *path) if events else f"source.`{name.replace('`', '``')}`"
            return f"`{name.replace('`', '``')}`"

        values = {}
        for name, each in settings.columns.items():
            path = ("fact", "columns", name)
            for needed in columns_in(scope, each.sql, *path, "sql") if each.sql else ():
                column(needed, *path, "sql")
            sql = enclosed(each.sql) if each.sql else column((each.from_ or name).lower(), *path)
            values[name] = f"CAST({sql} AS {each.type})"
        lookups = []
        for index, reference in enumerate(settings.dimensions):
            at = ("fact", "dimensions", index)
            dimension = named(scope, reference.dimension, (Dimension,), *at)
            hub = dimension.hub(scope)
            if events and not reference.key:
                sql = column(_role_column(scope, events, reference, dimension, *at), *at)
            else:
                names, key_types = reference.key or hub.hub.key, hub.key_types(scope).values()
                if len(names) != len(key_types):
                    refuse(scope, f"`key` needs one column for each of {listed(hub.hub.key)}", *at, "key")
                parts = zip(names, key_types, strict=True)
                sql = hashing(scope).key([Value(f"CAST({column(n, *at, 'key')} AS {kind})", kind) for n, kind in parts])
            lookups.append(Lookup(dimension, f"{reference.role or dimension.entity}_key", hub.hash_key, sql))
        types = [*((each.column, "string") for each in lookups), *((n, c.type) for n, c in settings.columns.items())]
        require(scope, settings.grain, dict(types), self.name, "fact", "grain")
        if settings.at:
            require(scope, [settings.at], settings.columns, self.name, "fact", "at")
            if settings.columns[settings.at].type not in ("date", "timestamp"):
                refuse(scope, f"`{settings.at}` is neither a date nor a timestamp", "fact", "at")
        if events:
            column("load_ts")
        joins = [
            join
            for join in (events.joins if events else ())
            if join.required or any(sql.startswith(f"`{join.alias}`.") for sql in used.values())
        ]
        query = self.sql(
            scope, source=source, vault_source=bool(events), used=used, joins=joins, values=values, lookups=lookups
        )
        inputs = tables_of(scope, [source, *(join.load for join in joins), *(each.dimension for each in lookups)])
        return self.program(scope, types, {"grain": settings.grain}, "derive", query, inputs=inputs, key=settings.grain)


def _role_column(scope: Scope, events: Events, reference: Reference, dimension: Dimension, *at: str | int) -> str:
    roles = {name: role for name, role in events.roles.items() if role.hub is dimension.hub(scope)}
    if reference.role not in roles and len(roles) != 1:
        advice = f"set `role` to one of {listed(roles)}" if roles else "set `key`, or use a bridge that reaches it"
        refuse(scope, f"the source refers to `{dimension.dimension.hub}` {len(roles)} times; {advice}", *at)
    return (roles.get(reference.role or "") or next(iter(roles.values()))).column


KIND = Fact
