"""For the loads to which a missing row means something: `deletes`, and multi-active satellites."""

from collections.abc import Sequence

from generator.loads.common.generated import GeneratedKind, refuse
from generator.loads.common.scope import Scope
from generator.loads.stage.stage import Stage
from generator.sql.blanks import SqlText


def set_aside(load: GeneratedKind, scope: Scope, stage: Stage, key: Sequence[str]) -> SqlText | None:
    """The query by which `genrun` tells whether a delivery's quarantined rows are all there, and their keys known."""
    aside = stage.quarantine(scope)
    if not aside:
        return None
    return load.sql(scope, "set_aside", stage=stage, aside=aside, fallible=stage.may_not_parse(scope, key))


def refuse_hidden_rows(load: GeneratedKind, scope: Scope, stage: Stage) -> None:
    """Only the stage's rules on its own columns leave the key of a quarantined row where it can be read."""
    advice = f"quarantine them by a rule of `{stage.name}` without `input`"
    if any(rule.input and rule.on_violation == "quarantine" for rule in stage.expect):
        message = f"`{stage.name}` quarantines rows of an input, which would count as deleted here; {advice}"
        refuse(scope, message, load.kind, "source")
    for index, (table, rule) in enumerate(scope.expectations()):
        if table and table.name == str(scope.project.table(stage)) and rule.get("on_violation") == "quarantine":
            refuse(scope, f"the rows that this sets aside would count as deleted; {advice}", "expect", index)
