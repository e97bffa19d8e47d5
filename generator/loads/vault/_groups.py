"""A multi-active group replaces the one before it, so a delivery of only some of its rows would lose the others."""

from collections.abc import Sequence

from generator.diagnostics.codes import Code
from generator.loads.common.generated import refuse, warn
from generator.loads.common.scope import Scope
from generator.loads.stage.stage import Stage

_AT = ("satellite", "multi_active")


def check_groups(scope: Scope, stage: Stage, children: Sequence[str]) -> None:
    """For a satellite that does not say that its groups come whole."""
    sequence = stage.stage.sequence
    by_row = f"use a link with `dependent_keys: [{', '.join(children)}]` and a plain satellite on it"
    if stage.stage.sequence_scope == "source":
        message = (
            f"each value of `{sequence}` would start a group that replaces a key's rows. If rows change one by one, "
            f"{by_row}; if the rows of a group share that value, set `whole_groups: true`"
        )
        refuse(scope, message, *_AT)
    if stage.stage.delivery == "increment":
        message = (
            f"`{stage.name}` delivers increments, and the load fails if one lacks a row that its key had. If they "
            f"hold only changed rows, {by_row}; if they hold all rows of a key, set `whole_groups: true`"
        )
        warn(scope, Code.PARTIAL_GROUPS, message, *_AT)
    elif sequence:
        message = (
            f"a key's rows in a snapshot of `{stage.name}` count as one group, whatever their `{sequence}`, unless "
            "one has several versions. If each value of it starts a group of its own, set `whole_groups: true`; "
            f"if rows change one by one, {by_row}"
        )
        warn(scope, Code.PARTIAL_GROUPS, message, *_AT)
