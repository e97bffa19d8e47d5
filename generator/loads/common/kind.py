"""What a load kind is: a load's settings, and a method that compiles them."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Annotated, Any

from pydantic import BeforeValidator, Field

from generator.model.expectations import Expectation
from generator.model.load import Load, Requirement, named
from generator.model.names import ParameterName, Table
from generator.model.settings import Many, Text

if TYPE_CHECKING:
    from generator.loads.common.scope import Scope


@dataclass(frozen=True)
class Program:
    """What a load does."""

    #: The Python inside its notebook's `with` block, not indented.
    body: str = ""
    #: For a load without a notebook: its task, in the Jobs API's fields.
    task: Mapping[str, Any] | None = None
    #: Further files of the bundle, by their path in it.
    files: Mapping[str, bytes] = field(default_factory=dict)
    #: What its stored rows depend on, such as key columns. `gen diff` flags a change as dangerous.
    identity: Mapping[str, Any] = field(default_factory=dict)


class Kind(Load):
    """A subclass adds the field that holds the kind's settings, named like its module."""

    @property
    def kind(self) -> str:
        return type(self).__module__.rpartition(".")[2]

    def writes(self, table: Table) -> tuple[Table, ...]:
        """The tables and views that it owns, given its own."""
        return (table,)

    def compile(self, scope: "Scope") -> Program:
        """Tells `scope` what it reads and what is wrong with it. After a problem, any program will do."""
        raise NotImplementedError


class NotebookKind(Kind):
    """A kind whose loads are generated notebooks."""

    constants: dict[ParameterName, str] = Field(default_factory=dict)
    """Values of this load alone, compiled into its notebook and used like parameters."""
    backfill: bool | None = None
    """`false` makes it sit out backfills."""
    requires: Many[Annotated[Requirement, BeforeValidator(named, json_schema_input_type=str | Requirement)]] = ()
    """Loads of other workflows that must have succeeded for the same `dt`."""
    expect: Many[Expectation] = ()
    """Expectations on its inputs and output."""


class TableKind(NotebookKind):
    """A kind whose notebook creates the load's table."""

    comment: str | None = None
    """The table's comment."""
    properties: dict[Text, str] = Field(default_factory=dict)
    """The table's properties."""
    cluster_by: Annotated[Many[Text], Field(max_length=4)] = ()
    """Up to four columns for liquid clustering."""

    def table_options(self) -> dict[str, Any]:
        return {
            "comment": self.comment,
            "properties": dict(sorted(self.properties.items())),
            "cluster_by": self.cluster_by,
        }
