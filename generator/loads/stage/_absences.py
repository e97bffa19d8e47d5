"""For the loads to which a missing row means something: `deletes`, and multi-active satellites."""

from collections.abc import Sequence

from generator.loads.common.generated import GeneratedKind
from generator.loads.common.scope import Scope
from generator.loads.stage.stage import Stage
from generator.runtime.sql import literal
from generator.sql.blanks import SqlText


def set_aside(load: GeneratedKind, scope: Scope, stage: Stage, key: Sequence[str]) -> SqlText | None:
    """The query by which `genrun` tells whether a delivery's quarantined rows are all there, and their keys known."""
    aside = stage.quarantine(scope)
    if not aside:
        return None
    return load.sql(scope, "set_aside", aside=aside, unkeyed=unkeyed(scope, stage, key))


def unkeyed(scope: Scope, stage: Stage, key: Sequence[str]) -> str | None:
    """The condition under which a row of the stage's quarantine may be any key's, if there can be such rows."""
    conditions = []
    if fallible := stage.may_not_parse(scope, key):
        # The row says only that some value did not parse, and has null for each that did not.
        nulls = " OR ".join(f"get_json_object(data, '$.{name}') IS NULL" for name in fallible)
        conditions.append(f"get_json_object(data, '$.gen_fault') IS NOT NULL AND ({nulls})")
    if any(rule.input and rule.on_violation == "quarantine" for rule in stage.expect):
        # A row of an input has that table's columns, and nothing tells which rows of the stage it would have made.
        conditions.append(f"source <> {literal(str(scope.project.table(stage)).lower())}")
    return " OR ".join(conditions) or None
