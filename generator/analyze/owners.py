"""Which load owns each table."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from generator.loads.common.kind import Kind
from generator.loads.common.program import Address
from generator.loads.common.surroundings import Surroundings
from generator.model.names import Table


@dataclass(frozen=True)
class Owners:
    #: Of the project's tables, views and functions.
    writers: dict[Table, str] = field(default_factory=dict)
    #: Any number of scripts may write a table that `external` lists, or that is in another catalog.
    contributors: dict[Address, list[str]] = field(default_factory=dict)
    #: Each table that a second enabled load writes too, with that load.
    rivals: list[tuple[Table, str]] = field(default_factory=list)


def find_owners(loads: Mapping[str, Kind], around: Surroundings) -> Owners:
    owners = Owners()
    altered = []
    # A disabled load owns a table only if no enabled one writes it.
    for load in sorted(loads.values(), key=lambda load: not load.enabled):
        scope = load.scope(around)
        for table, role, catalog in load.outputs(scope):
            may_be_shared = table != scope.table and role != "side table"
            if catalog or (may_be_shared and around.project.is_external(str(table))):
                if role != "altered":
                    owners.contributors.setdefault(Address(table, catalog), []).append(load.name)
            elif role == "altered":
                altered.append((table, load.name))
            elif owners.writers.setdefault(table, load.name) != load.name and load.enabled:
                owners.rivals.append((table, load.name))
    # To tag a table or set its properties is no claim on it, unless no load has a better one.
    for table, name in altered:
        owners.writers.setdefault(table, name)
    return owners
