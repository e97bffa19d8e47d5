"""What each load waits for."""

from collections.abc import Mapping

from generator.analyze.owners import Owners
from generator.diagnostics.problems import Place
from generator.loads.common.kind import Kind
from generator.loads.common.program import Program, Use


def direct_needs(name: str, program: Program, owners: Owners) -> dict[str, Place]:
    """The loads that a program names or whose tables it uses, each with the first place that does."""
    needs: dict[str, Place] = {}
    for use in program.uses:
        for other in _waited_for(name, use, owners):
            needs.setdefault(other, use.place)
    return needs


def _waited_for(name: str, use: Use, owners: Owners) -> list[str]:
    if isinstance(use.of, str):
        return [use.of]
    if not use.of.catalog and use.of.table in owners.writers:
        writer = owners.writers[use.of.table]
        return [] if writer == name else [writer]
    contributors = owners.contributors.get(use.of, [])
    # Scripts that add to one shared table have no order among themselves.
    return [] if name in contributors else contributors


def past_disabled_loads(
    name: str, needs: Mapping[str, Mapping[str, Place]], loads: Mapping[str, Kind]
) -> dict[str, Place]:
    """A load's needs. In place of a disabled load it waits for what that one waited for."""
    reached: dict[str, Place] = {}
    pending = list(needs[name].items())
    for other, place in pending:
        if other not in reached:
            reached[other] = place
            if not loads[other].enabled:
                pending += [(earlier, place) for earlier in needs[other]]
    return {other: place for other, place in reached.items() if loads[other].enabled}
