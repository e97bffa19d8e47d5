"""Expectations on a load's inputs and output."""

from typing import Annotated, Any, Literal, Self

from pydantic import Field, NonNegativeInt, model_validator

from generator.diagnostics.codes import Code
from generator.model.settings import Invalid, Many, Settings, Text, exactly_one

Columns = Annotated[Many[Text], Field(min_length=1)]
_RULES = ("columns", "not_null", "unique", "range", "allowed", "pattern", "row_count", "condition")


class Range(Settings):
    """Bounds on a column, both inclusive."""

    column: Text
    """The column."""
    min: Text | None = None
    """The least value."""
    max: Text | None = None
    """The greatest value."""


class Allowed(Settings):
    """The values that a column may hold."""

    column: Text
    """The column."""
    values: Annotated[Many[str], Field(min_length=1)]
    """The values."""


class Pattern(Settings):
    """A regular expression for a column."""

    column: Text
    """The column."""
    regex: Text
    """The expression."""


class RowCount(Settings):
    """Bounds on the number of rows, both inclusive."""

    min: NonNegativeInt | None = None
    """The fewest rows."""
    max: NonNegativeInt | None = None
    """The most rows."""


class Expectation(Settings):
    """One rule, checked before anything is written."""

    input: Text | None = None
    """The table or load that the rule is about; without it, this load's output."""
    columns: Annotated[dict[Text, Text], Field(min_length=1)] | None = None
    """Columns that must be there, with their types."""
    not_null: Columns | None = None
    """Columns that are never null."""
    unique: Columns | None = None
    """Columns that together identify a row."""
    range: Range | None = None
    """Bounds on a column."""
    allowed: Allowed | None = None
    """The values that a column may hold."""
    pattern: Pattern | None = None
    """A regular expression for a column."""
    row_count: RowCount | None = None
    """Bounds on the number of rows."""
    condition: Text | None = None
    """Any SQL condition on a row."""
    on_violation: Literal["fail", "warn", "quarantine"] = "fail"
    """Fail the load, warn, or set the offending rows aside."""

    @model_validator(mode="after")
    def _one_rule(self) -> Self:
        exactly_one(self, *_RULES)
        if self.on_violation == "quarantine" and (self.columns or self.row_count):
            message = "only a rule about single rows can quarantine them; use `fail` or `warn`"
            raise Invalid(message, "on_violation", code=Code.INVALID_EXPECTATION)
        for key, bounds in (("range", self.range), ("row_count", self.row_count)):
            if bounds and bounds.min is None and bounds.max is None:
                raise Invalid(f"`{key}` needs `min`, `max` or both", key, code=Code.MISSING_KEY)
            if bounds and _reversed(bounds.min, bounds.max):
                raise Invalid(f"`min` ({bounds.min}) is above `max` ({bounds.max})", key, code=Code.INVALID_EXPECTATION)
        return self

    def arguments(self) -> dict[str, Any]:
        """For `run.expect`."""
        return self.model_dump(mode="json", exclude={"input"}, exclude_defaults=True)


def _reversed(low: Any, high: Any) -> bool:
    try:
        return float(low) > float(high)
    except (TypeError, ValueError):  # A bound may be left out, or be a date or a text.
        return False
