"""Hubs, links and satellites from primary and foreign keys."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from generator.bundle.emitter import OneLine
from generator.importers.proposal import claim
from generator.loads.vault.satellite import VIEWS

Loads = dict[str, dict[str, Any]]


class Reference(NamedTuple):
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
    references: list[Reference] = field(default_factory=list)

    @property
    def is_relationship(self) -> bool:
        """Whether its key is made of two or more foreign keys, and it has no others."""
        columns = [column for reference in self.references for column in reference.columns]
        return len(self.references) > 1 and len(set(columns)) == len(columns) and set(columns) <= set(self.key)


def hub_source(entity: Entity, columns: tuple[str, ...], key: tuple[str, ...]) -> Any:
    return entity.stage if columns == key else OneLine(source=entity.stage, key=list(columns))


def hub_loads(entity: Entity, hubs: Mapping[str, str], others: list[Entity], deletes: str, taken: set[str]) -> Loads:
    """A hub and its satellite; and for each foreign key a link, with an effectivity satellite if it can change."""
    hub = hubs[entity.name]
    referring = [
        hub_source(other, reference.columns, entity.key)
        for other in others
        for reference in other.references
        if reference.parent == entity.name
    ]
    sources = [entity.stage, *(source for source in referring if source != entity.stage)]
    loads: Loads = {hub: {"hub": {"key": list(entity.key), "sources": sources}}}
    loads |= _satellite(entity, entity.name, hub, deletes, taken, columns=_attributes(entity))
    own = OneLine(hub=hub, key=list(entity.key)) if any(one.parent == entity.name for one in entity.references) else hub
    for role, linked in _roles(entity, hubs, {entity.name}).items():
        name = f"{entity.name}_{role}"[:80].rstrip("_")
        link = claim(taken, f"lnk_{name}")
        loads[link] = {"link": {"hubs": [own, linked], "sources": [entity.stage]}}
        if not set(linked["key"]) <= set(entity.key):
            loads |= _satellite(entity, name, link, deletes, taken, driving_key=hub.removeprefix("hub_"))
    return loads


def link_loads(entity: Entity, hubs: Mapping[str, str], deletes: str, taken: set[str]) -> Loads:
    """A table that only relates others is a link. Its satellite tells when each relationship holds."""
    link = claim(taken, f"lnk_{entity.name}")
    settings = {"hubs": list(_roles(entity, hubs, set()).values()), "sources": [entity.stage]}
    if dependent := link_key(entity)[sum(len(reference.columns) for reference in entity.references) :]:
        settings["dependent_keys"] = list(dependent)
    return {link: {"link": settings}} | _satellite(
        entity, entity.name, link, deletes, taken, columns=_attributes(entity)
    )


def link_key(entity: Entity) -> tuple[str, ...]:
    """A relationship's key, in the order in which its link hashes it."""
    return tuple(dict.fromkeys([*(name for one in entity.references for name in one.columns), *entity.key]))


def _roles(entity: Entity, hubs: Mapping[str, str], taken: set[str]) -> dict[str, OneLine]:
    """A hub that occurs twice is told apart by its columns: `manager_id` gives the role `manager`."""
    parents = [*taken, *(reference.parent for reference in entity.references)]
    roles = {}
    for parent, columns in entity.references:
        by_column = re.sub(r"(?<=..)_?(id|key|no)$", "", re.sub(r"[^a-z0-9_]", "", columns[-1])) or parent
        role = claim(taken, parent if parents.count(parent) == 1 else by_column)
        named = {} if f"hub_{role}" == hubs[parent] else {"role": role}
        roles[role] = OneLine(hub=hubs[parent], **named, key=list(columns))
    return roles


def _attributes(entity: Entity) -> list[str]:
    keys = {*entity.key, *(column for reference in entity.references for column in reference.columns)}
    return [column for column in entity.columns if column not in keys]


def _satellite(entity: Entity, name: str, parent: str, deletes: str, taken: set[str], **content: Any) -> Loads:
    if content == {"columns": []} and not deletes:
        return {}
    load = claim(taken, f"sat_{name}")
    while any(f"{load}_{view}" in taken for view in VIEWS):
        load = claim(taken, f"sat_{name}")
    taken.update(f"{load}_{view}" for view in VIEWS)
    following = {"deletes": deletes} if deletes else {}
    return {load: {"satellite": {"parent": parent, "source": entity.stage, **following, **content}}}
