"""Follows the foreign keys of source tables, and so decides which of them get a hub."""

from collections.abc import Mapping, Sequence

from generator.bundle.emitter import to_yaml
from generator.diagnostics.problems import listed
from generator.importers.proposal import Notes, claim, not_importable
from generator.importers.tables_known import KnownTables
from generator.importers.tables_source import ForeignKey, SourceTable, find_table
from generator.importers.tables_vault import Entity, ParentKey, hub_source
from generator.loads.common.columns import WHOLE_NUMBERS
from generator.loads.vault.hub import Hub

#: The new tables, by their names in the source.
Entities = Mapping[tuple[str, ...], Entity]


def connect(
    entities: Entities, tables: list[SourceTable], known: KnownTables, taken: set[str], notes: Notes
) -> dict[str, str]:
    """Gives the entities their references. Returns the hub of each entity that has one."""
    parents: dict[str, Entity] = {}
    hubs: dict[str, str] = {}
    for table in tables:
        if table.name not in entities or not table.primary_key:
            continue
        entity = entities[table.name]
        for foreign in table.foreign_keys:
            found = find_table(foreign.parent, tables, near=table.name)
            target = found.name if found else foreign.parent
            parent, hub = _parent(target, entities, known)
            columns: tuple[str, ...] = ()
            if parent:
                columns = _in_key_order(foreign, staged_names(foreign.columns, entity, table), parent)
            if parent is None or not columns:
                lost = f"the link for {listed(foreign.columns)} of `{table}`"
                notes.left_out.append(f"{lost}: what it refers to in `{'.'.join(target)}` {_why_not(parent, hub)}")
                continue

            reference = ParentKey(parent.name, columns)
            if reference in entity.references:
                continue
            entity.references.append(reference)
            parents[parent.name] = parent
            if hub:
                hubs[parent.name] = hub.name
                _note_new_source(hub, entity, columns, notes)

    # A table that only relates others becomes a link, unless something refers to it.
    for entity in entities.values():
        if entity.key and (entity.name in parents or not entity.is_relationship):
            hubs[entity.name] = claim(taken, f"hub_{entity.name}")
    _align_types(list(entities.values()), parents)
    return hubs


def staged_names(columns: Sequence[str], entity: Entity, table: SourceTable) -> tuple[str, ...]:
    """The columns of a key, as the stage calls them."""
    names = {column["from"].lower(): name for name, column in entity.columns.items()}
    staged = []
    for column in columns:
        if column.lower() not in names:
            raise not_importable(table.place, f"a key of `{table}` names `{column}`, which is not its column")
        if names[column.lower()] not in staged:
            staged.append(names[column.lower()])
    return tuple(staged)


def _parent(table: tuple[str, ...], entities: Entities, known: KnownTables) -> tuple[Entity | None, Hub | None]:
    """The entity that a key refers to, and its hub if the project has that already."""
    if table in entities:
        return entities[table], None
    return known.hub(table) or (None, None)


def _why_not(parent: Entity | None, hub: Hub | None) -> str:
    if hub:
        return f"is not the key of `{hub.name}`; look that key up in the stage, with a `query`"
    if parent and parent.key:
        return "is not its primary key"
    return "has no hub"


def _note_new_source(hub: Hub, entity: Entity, columns: tuple[str, ...], notes: Notes) -> None:
    """An import edits no file, so the user gets the line to add."""
    as_yaml = to_yaml({"sources": [hub_source(entity, columns, hub.hub.key)]})
    item = as_yaml.partition("- ")[2].strip()
    notes.to_supply.append(f"`{item}` among the `sources` of `{hub.name}`, for keys that only it has")


def _in_key_order(foreign: ForeignKey, columns: tuple[str, ...], parent: Entity) -> tuple[str, ...]:
    """Empty unless the columns refer to the parent's whole key."""
    key = [parent.columns[name]["from"].lower() for name in parent.key]
    theirs = [name.lower() for name in foreign.parent_columns] or key
    if sorted(theirs) != sorted(key) or len(columns) != len(key):
        return ()
    return tuple(columns[theirs.index(name)] for name in key)


def _align_types(entities: list[Entity], parents: Mapping[str, Entity]) -> None:
    """Equal keys hash alike only if their types agree. Whole numbers of any width do."""
    pairs = []
    for entity in entities:
        for parent, columns in entity.references:
            for name, theirs in zip(columns, parents[parent].key, strict=True):
                pairs.append((entity.columns[name], parents[parent].columns[theirs]))
    for _ in entities:  # A key can be a foreign key itself, so a type may take rounds to arrive.
        for column, key in pairs:
            if column["type"] not in WHOLE_NUMBERS or key["type"] not in WHOLE_NUMBERS:
                column["type"] = key["type"]
