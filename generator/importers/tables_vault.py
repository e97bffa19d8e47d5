"""Hubs, links and satellites from primary and foreign keys."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from generator.bundle.emitter import OneLine
from generator.importers.proposal import claim
from generator.loads.vault.satellite import VIEWS

Loads = dict[str, dict[str, Any]]


class ParentKey(NamedTuple):
    """A foreign key."""

    #: The name of the entity that it points at.
    parent: str
    #: In the order of that entity's key.
    columns: tuple[str, ...]


@dataclass(frozen=True)
class Entity:
    """A source table, in the names of its stage."""

    name: str
    stage: str
    #: Each has its `type`, and its name in the source as `from`.
    columns: dict[str, OneLine]
    key: tuple[str, ...]
    references: list[ParentKey] = field(default_factory=list)

    @property
    def foreign_columns(self) -> list[str]:
        return [column for reference in self.references for column in reference.columns]

    @property
    def is_relationship(self) -> bool:
        """Whether its key is made of two or more foreign keys, and it has no others."""
        columns = self.foreign_columns
        overlap = len(set(columns)) < len(columns)
        return len(self.references) > 1 and not overlap and set(columns) <= set(self.key)


def hub_source(entity: Entity, columns: tuple[str, ...], key: tuple[str, ...]) -> Any:
    """An item of a hub's `sources`, in the short form where the columns have the names of the hub's key."""
    if columns == key:
        return entity.stage
    return OneLine(source=entity.stage, key=list(columns))


def hub_loads(entity: Entity, hubs: Mapping[str, str], others: list[Entity], deletes: str, taken: set[str]) -> Loads:
    """A hub and its satellite; and for each foreign key a link, with an effectivity satellite if it can change."""
    hub = hubs[entity.name]
    loads: Loads = {hub: {"hub": {"key": list(entity.key), "sources": _hub_sources(entity, others)}}}
    loads |= _satellite(entity, entity.name, hub, deletes, taken, columns=_attributes(entity))

    own_end: OneLine | str = hub
    if any(reference.parent == entity.name for reference in entity.references):
        # The stage then feeds the hub with two keys, so each link must say which one is the row's own.
        own_end = OneLine(hub=hub, key=list(entity.key))
    for role, other_end in _roles(entity, hubs, taken={entity.name}).items():
        name = f"{entity.name}_{role}"[:80].rstrip("_")
        link = claim(taken, f"lnk_{name}")
        loads[link] = {"link": {"hubs": [own_end, other_end], "sources": [entity.stage]}}
        can_change = not set(other_end["key"]) <= set(entity.key)
        if can_change:
            loads |= _satellite(entity, name, link, deletes, taken, driving_key=hub.removeprefix("hub_"))
    return loads


def _hub_sources(entity: Entity, others: list[Entity]) -> list[Any]:
    """Its own stage, and each that refers to it: those may bring a key before its own row arrives."""
    sources = [entity.stage]
    for other in others:
        for parent, columns in other.references:
            source = hub_source(other, columns, entity.key)
            if parent == entity.name and source != entity.stage:
                sources.append(source)
    return sources


def link_loads(entity: Entity, hubs: Mapping[str, str], deletes: str, taken: set[str]) -> Loads:
    """A table that only relates others is a link. Its satellite tells when each relationship holds."""
    link = claim(taken, f"lnk_{entity.name}")
    settings = {"hubs": list(_roles(entity, hubs, taken=set()).values()), "sources": [entity.stage]}
    dependent_keys = link_key(entity)[len(entity.foreign_columns) :]
    if dependent_keys:
        settings["dependent_keys"] = list(dependent_keys)
    satellite = _satellite(entity, entity.name, link, deletes, taken, columns=_attributes(entity))
    return {link: {"link": settings}} | satellite


def link_key(entity: Entity) -> tuple[str, ...]:
    """A relationship's key, in the order in which its link hashes it."""
    return tuple(dict.fromkeys([*entity.foreign_columns, *entity.key]))


def _roles(entity: Entity, hubs: Mapping[str, str], taken: set[str]) -> dict[str, OneLine]:
    """The items of a link's `hubs`, by role. A hub that occurs twice is told apart by its columns."""
    parents = [*taken, *(reference.parent for reference in entity.references)]
    roles = {}
    for parent, columns in entity.references:
        wish = parent
        if parents.count(parent) > 1:
            wish = _role_of(columns[-1]) or parent
        role = claim(taken, wish)
        roles[role] = OneLine(hub=hubs[parent])
        if hubs[parent] != f"hub_{role}":  # Otherwise it is the role that the hub has by default.
            roles[role]["role"] = role
        roles[role]["key"] = list(columns)
    return roles


def _role_of(column: str) -> str:
    """
    >>> _role_of("manager_id"), _role_of("id")
    ('manager', 'id')
    """
    return re.sub(r"(?<=..)_?(id|key|no)$", "", re.sub(r"[^a-z0-9_]", "", column))


def _attributes(entity: Entity) -> list[str]:
    keys = {*entity.key, *entity.foreign_columns}
    return [column for column in entity.columns if column not in keys]


def _satellite(entity: Entity, name: str, parent: str, deletes: str, taken: set[str], **content: Any) -> Loads:
    if content == {"columns": []} and not deletes:  # It would have nothing to record.
        return {}
    settings = {"parent": parent, "source": entity.stage}
    if deletes:
        settings["deletes"] = deletes
    return {_satellite_name(name, taken): {"satellite": settings | content}}


def _satellite_name(name: str, taken: set[str]) -> str:
    """The names of its views must be free too."""
    while True:
        load = claim(taken, f"sat_{name}")
        views = [f"{load}_{view}" for view in VIEWS]
        if taken.isdisjoint(views):
            taken.update(views)
            return load
