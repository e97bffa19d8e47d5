"""The rows that a fact is made from: its source, joined to hubs and satellites, with a name for each column."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from generator.loads.bridge import Bridge
from generator.loads.common.kind import Kind
from generator.loads.common.scope import Scope
from generator.loads.hub import Hub
from generator.loads.link import Link, Role
from generator.loads.satellite import Satellite
from generator.loads.vault.generated import named, refuse
from generator.model.problems import listed, suggest


class Join(NamedTuple):
    load: Kind
    table: str
    alias: str
    #: The joined table's column, and the source's.
    on: tuple[str, str]
    #: Whether a row of the source counts only if this has a row for it.
    required: bool = False


@dataclass
class Events:
    roles: dict[str, Role]
    #: Each name, with the join that has it, or None for the source itself. A name that two have is ambiguous.
    owners: defaultdict[str, list[Join | None]] = field(default_factory=lambda: defaultdict(list))
    #: The column that each name stands for, where it is another.
    spelled: dict[str, str] = field(default_factory=dict)
    joins: list[Join] = field(default_factory=list)

    def add(self, join: Join, prefix: str, names: Sequence[str]) -> None:
        self.joins.append(join)
        for name in names:
            self.owners[name].append(join)
            self.owners[f"{prefix}_{name}"].append(join)
            self.spelled[f"{join.alias}.{prefix}_{name}"] = name

    def sql(self, scope: Scope, name: str, *path: str | int) -> str:
        """The column of this name, which the setting at `path` uses."""
        if name not in self.owners:
            refuse(scope, f"the source and its satellites have no column `{name}`{suggest(name, self.owners)}", *path)
        join, *others = self.owners[name]
        if others:
            choices = [key.partition(".")[2] for key, column in self.spelled.items() if column == name]
            refuse(scope, f"`{name}` is ambiguous; write one of {listed(choices)}", *path)
        return f"`{join.alias}`.`{self.spelled.get(f'{join.alias}.{name}', name)}`" if join else f"source.`{name}`"


def events_of(scope: Scope, source: Link | Bridge, satellites: Sequence[str]) -> Events:
    if isinstance(source, Link):
        events, links = Events(source.roles(scope)), [source]
    else:
        route = source.route(scope)
        events, links = Events(route.roles), route.links
    for name in ("load_ts", *(role.column for role in events.roles.values()), *(link.hash_key for link in links)):
        events.owners[name].append(None)
    for link in links:
        if link is source:
            events.owners.update({name: [None] for name in link.own_types(scope)})
        else:
            events.add(_join(scope, link, link.identifier, link.hash_key), link.identifier, list(link.own_types(scope)))
    for role in events.roles.values():
        events.add(_join(scope, role.hub, f"gen_{role.name}", role.column), role.name, role.hub.hub.key)
    for index, name in enumerate(satellites):
        at = ("fact", "satellites", index)
        sat = named(scope, name, (Satellite,), *at).layout(scope)
        columns = [link.hash_key for link in links if link is sat.parent]
        columns += [role.column for role in events.roles.values() if role.hub is sat.parent]
        if len(columns) != 1:
            refuse(scope, f"`{source.name}` must reach `{sat.parent.name}`, the parent of `{name}`, exactly once", *at)
        if sat.load.satellite.multi_active:
            refuse(scope, f"`{name}` is multi-active, so it would multiply the fact's rows", *at)
        on, alias = (sat.parent.hash_key, columns[0]), sat.load.identifier
        join = Join(sat.load, sat.view(scope, "current"), alias, on, required=isinstance(sat.parent, Link))
        events.add(join, alias, [] if sat.load.satellite.driving_key else list(sat.payload))
    return events


def _join(scope: Scope, load: Link | Hub, alias: str, column: str) -> Join:
    return Join(load, scope.sql_name(scope.project.table(load)), alias, (load.hash_key, column))
