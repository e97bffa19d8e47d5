"""`gen import tables`: source tables into stages and a raw vault. What the project has is left as it is."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from generator.bundle.emitter import OneLine, to_yaml
from generator.compiler import Compilation
from generator.diagnostics.codes import Code
from generator.diagnostics.problems import BadMetadata, Problem, Refusal, listed, suggest
from generator.importers.layout import metadata_yaml
from generator.importers.proposal import PROJECT_FILE, Notes, Proposal, claim, existing_project, folder_name, trial
from generator.importers.tables_source import ForeignKey, SourceTable, find_table
from generator.importers.tables_stages import DEFAULT_SCHEMA, SECRETS, entity_name, reads, stage_columns, stage_source
from generator.importers.tables_vault import Entity, Loads, Reference, hub_loads, hub_source, link_key, link_loads
from generator.loads.common.columns import WHOLE_NUMBERS
from generator.loads.common.kind import Kind
from generator.loads.stage.stage import Stage
from generator.loads.vault.hub import Hub
from generator.model.names import is_ours
from generator.runtime.sources import PLACEHOLDER
from generator.runtime.sql import name_parts

STAGING, VAULT = "staging", "vault"


@dataclass(frozen=True)
class Choices:
    dialect: str
    #: A schema, a path with `{table}` in it, or a JDBC address.
    source: str | None
    #: Put before each table's name in the names of loads.
    prefix: str
    increments: bool
    only: Sequence[str]


@dataclass(frozen=True)
class _Known:
    """The tables that the project stages already."""

    loads: Mapping[str, Kind]
    choices: Choices
    #: The names that several of the tables have.
    shared: set[str]

    def name(self, table: tuple[str, ...]) -> str:
        parts = table[-2:] if entity_name(table[-1]) in self.shared else table[-1:]
        return entity_name("_".join([self.choices.prefix, *parts]))

    def stage(self, table: tuple[str, ...]) -> Stage | None:
        stages = [load for load in self.loads.values() if isinstance(load, Stage)]
        named = (stage for stage in stages if stage.name.lower() == f"stg_{self.name(table)}")
        source = _source(table, self.choices, self.shared)
        return next(named, None) or next((stage for stage in stages if reads(stage.stage, source)), None)

    def hub(self, table: tuple[str, ...]) -> tuple[Entity, Hub] | None:
        stage = self.stage(table)
        for hub in self.loads.values():
            if stage and isinstance(hub, Hub) and (first := hub.hub.sources[0]).source == stage.name:
                given = stage.stage.columns.items()
                columns = {name: OneLine({"type": one.type, "from": one.from_ or name}) for name, one in given}
                return Entity(hub.entity, stage.name, columns, first.key or hub.hub.key), hub
        return None


def propose_tables(tables: list[SourceTable], choices: Choices, metadata: Path, notes: Notes) -> Proposal:
    project = existing_project(metadata)
    loads = project.warehouse.metadata.loads if project else {}
    counts = Counter(entity_name(table.name[-1]) for table in tables)
    known = _Known(loads, choices, {name for name, count in counts.items() if count > 1})
    taken = {name.lower() for name in loads}
    if project:
        taken |= {table.name for table in project.warehouse.writers}
    wanted = _chosen(tables, choices.only)
    new = {table.name: table for table in sorted(wanted, key=str) if _is_new(table, known, notes)}
    entities = {name: _entity(table, known, taken, notes) for name, table in new.items()}
    hubs = _connect(entities, tables, known, taken, notes)
    documents: dict[str, dict[str, Any]] = {}
    for name, entity in entities.items():
        source = _source(name, choices, known.shared)
        staged, vault = _loads(entity, source, hubs, list(entities.values()), choices, taken)
        external = [".".join(name_parts(source["table"]))] if "table" in source else []
        documents[f"{STAGING}/{entity.name}.yml"] = {"external": external, "loads": staged}
        documents[f"{VAULT}/{entity.name}.yml"] = {"loads": vault}
    count = sum(len(data["loads"]) for data in documents.values())
    summary = (
        f"Imported {len(new)} of {len(wanted)} table{'s' * (len(wanted) != 1)}, as {count} load{'s' * (count != 1)}."
    )
    if not new:
        return Proposal(summary, {}, notes)
    documents |= _around(project, choices, metadata, notes)
    if any(len(name) < 3 for name in new) and not choices.source:
        notes.to_check.append(f"the stages read the schema `{DEFAULT_SCHEMA}` of each target's catalog; see --source")
    origin = next(iter(new.values())).place
    files = {path: metadata_yaml(data) for path, data in documents.items() if any(data.values())}
    if problems := trial(metadata, files):
        places = {f"{entities[name].name}.yml": table.place for name, table in new.items()}
        raise BadMetadata(
            Problem(
                places.get(Path(place.path).name, origin),
                Code.NOT_IMPORTABLE,
                f"{place.path} would not build: {message}",
            )
            for place, message in ((problem.place, problem.message) for problem in problems)
        )
    return Proposal(summary, files, notes)


def _source(table: tuple[str, ...], choices: Choices, shared: set[str]) -> dict[str, Any]:
    """Tables of one name cannot all be in the default schema, so they keep their own."""
    keeps_schema = len(table) == 2 and entity_name(table[-1]) in shared
    return stage_source(table, choices.source or (entity_name(table[0]) if keeps_schema else None))


def _chosen(tables: list[SourceTable], names: Sequence[str]) -> list[SourceTable]:
    chosen = []
    for name in names:
        if not (table := find_table(tuple(name.split(".")), tables)):
            raise Refusal(f"there is no table `{name}`{suggest(name, (table.name[-1] for table in tables))}")
        chosen.append(table)
    return [table for table in tables if not names or table in chosen]


def _is_new(table: SourceTable, known: _Known, notes: Notes) -> bool:
    if not (stage := known.stage(table.name)):
        return True
    staged = {(one.from_ or name).lower(): one.type for name, one in stage.stage.columns.items() if not one.sql}
    if not reads(stage.stage, _source(table.name, known.choices, known.shared)):
        notes.to_check.append(f"`{stage.name}` is taken to stage `{table}`; if that is another table, give a --prefix")
    if lacking := [column.name for column in table.columns if column.name.lower() not in staged]:
        notes.left_out.append(f"{listed(lacking)} of `{table}`: `{stage.name}` is there already, and is left as it is")
    types = {one["from"].lower(): one["type"] for one in stage_columns(table, known.choices.dialect, Notes()).values()}
    foreign = {name.lower() for key in table.foreign_keys for name in key.columns}  # These have their parents' types.
    for name, kind in staged.items():
        if name not in types:
            notes.to_check.append(f"`{stage.name}` reads `{name}`, which `{table}` does not have")
        elif kind != types[name] and name not in foreign:
            notes.to_check.append(f"`{stage.name}` has `{name}` as {kind}, and `{table}` as {types[name]}")
    return False


def _entity(table: SourceTable, known: _Known, taken: set[str], notes: Notes) -> Entity:
    stage = claim(taken, f"stg_{known.name(table.name)}")
    entity = Entity(stage.removeprefix("stg_"), stage, stage_columns(table, known.choices.dialect, notes), ())
    if not table.primary_key:
        notes.to_supply.append(f"a key for `{table}` ({table.place}): it has no primary key, so it is only staged")
    return replace(entity, key=_staged_names(table.primary_key, entity, table))


def _staged_names(columns: Sequence[str], entity: Entity, table: SourceTable) -> tuple[str, ...]:
    names = {column["from"].lower(): name for name, column in entity.columns.items()}
    if unknown := [column for column in columns if column.lower() not in names]:
        raise BadMetadata(
            [
                Problem(
                    table.place,
                    Code.NOT_IMPORTABLE,
                    f"a key of `{table}` names `{unknown[0]}`, which is not its column",
                )
            ]
        )
    return tuple(dict.fromkeys(names[column.lower()] for column in columns))


def _connect(
    entities: dict[tuple[str, ...], Entity], tables: list[SourceTable], known: _Known, taken: set[str], notes: Notes
) -> dict[str, str]:
    """Gives the entities their references. Returns the hub of each entity that has one."""
    parents: dict[str, Entity] = {}
    hubs: dict[str, str] = {}
    for table in (table for table in tables if table.name in entities and table.primary_key):
        entity = entities[table.name]
        for foreign in table.foreign_keys:
            target = found.name if (found := find_table(foreign.parent, tables, table.name)) else foreign.parent
            parent, hub = (entities[target], None) if target in entities else known.hub(target) or (None, None)
            columns = parent and _in_key_order(foreign, _staged_names(foreign.columns, entity, table), parent)
            if not (parent and columns):
                cause = "is not its primary key" if parent and parent.key else "has no hub"
                if hub:
                    cause = f"is not the key of `{hub.name}`; look that key up in the stage, with a `query`"
                lost = f"the link for {listed(foreign.columns)} of `{table}`"
                notes.left_out.append(f"{lost}: what it refers to in `{'.'.join(target)}` {cause}")
            elif (reference := Reference(parent.name, columns)) not in entity.references:
                entity.references.append(reference)
                parents[parent.name] = parent
                if hub:
                    hubs[parent.name] = hub.name
                    line = to_yaml({"sources": [hub_source(entity, columns, hub.hub.key)]}).partition("- ")[2].strip()
                    notes.to_supply.append(f"`{line}` among the `sources` of `{hub.name}`, for keys that only it has")
    for entity in entities.values():
        if entity.key and (entity.name in parents or not entity.is_relationship):
            hubs[entity.name] = claim(taken, f"hub_{entity.name}")
    _align_types(list(entities.values()), parents)
    return hubs


def _in_key_order(foreign: ForeignKey, columns: tuple[str, ...], parent: Entity) -> tuple[str, ...]:
    """Empty unless the columns refer to the parent's whole key."""
    key = [parent.columns[name]["from"].lower() for name in parent.key]
    theirs = [name.lower() for name in foreign.parent_columns] or key
    if sorted(theirs) != sorted(key) or len(columns) != len(key):
        return ()
    return tuple(columns[theirs.index(name)] for name in key)


def _align_types(entities: list[Entity], parents: Mapping[str, Entity]) -> None:
    """Equal keys hash alike only if their types agree. A key can be a foreign key itself, so this takes rounds."""
    pairs = [
        (entity.columns[name], parents[parent].columns[theirs])
        for entity in entities
        for parent, columns in entity.references
        for name, theirs in zip(columns, parents[parent].key, strict=True)
    ]
    for _ in entities:
        for column, key in pairs:
            if not {column["type"], key["type"]} <= set(WHOLE_NUMBERS):
                column["type"] = key["type"]


def _loads(
    entity: Entity,
    source: dict[str, Any],
    hubs: Mapping[str, str],
    entities: list[Entity],
    choices: Choices,
    taken: set[str],
) -> tuple[Loads, Loads]:
    """Those of the staging batch, and those of the vault."""
    key = entity.key if entity.name in hubs else link_key(entity)
    stage = source | ({"key": list(key)} if key else {}) | ({"delivery": "increment"} if choices.increments else {})
    stage["columns"] = {
        name: one["type"] if one["from"].lower() == name else one for name, one in entity.columns.items()
    }
    staged: Loads = {entity.stage: {"stage": stage}}
    if not key:
        return staged, {}
    deletes = "" if choices.increments else claim(taken, f"del_{entity.name}")
    if deletes:
        staged[deletes] = {"deletes": OneLine(source=entity.stage)}
    if entity.name in hubs:
        return staged, hub_loads(entity, hubs, entities, deletes, taken)
    return staged, link_loads(entity, hubs, deletes, taken)


def _around(project: Compilation | None, choices: Choices, metadata: Path, notes: Notes) -> dict[str, dict[str, Any]]:
    """What the project needs beside the loads."""
    source, declared = choices.source or "", project.warehouse.parameters if project else {}
    if source.startswith("jdbc:"):
        notes.to_supply.append(f"the secrets {listed(SECRETS.values())}, or others in their place")
    names = [name for name, _ in PLACEHOLDER.findall(source) if name not in ("table", *declared) and not is_ours(name)]
    parameters = {name: f"/Volumes/CATALOG/SCHEMA/{name}" for name in names}
    path = f"{STAGING}/parameter_{min(names)}.yml" if project and names else PROJECT_FILE
    notes.to_supply.extend(f"the value of the parameter `{name}`, in {path}" for name in names)
    return {path: {"project": None if project else folder_name(metadata), "parameters": parameters}}
