"""What a load kind can see and say while it compiles one load."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from functools import cached_property
from typing import Any, TypeVar

from generator.diagnostics.codes import Code
from generator.diagnostics.problems import Place, listed
from generator.diagnostics.report import Report
from generator.loads.common.program import Input, Rule
from generator.loads.common.sql_words import BadSql
from generator.loads.common.statements import read_statements
from generator.model.expectations import Expectation
from generator.model.files import ProjectFiles
from generator.model.load import Load
from generator.model.names import Table, quoted
from generator.model.project import Project
from generator.runtime import parameters
from generator.sql.blanks import with_blanks
from generator.templating import Templates

K = TypeVar("K", bound=Load)
NOT_OURS = "no load writes it, and `external` does not list it"


def kind_of(kind: type[Load]) -> str:
    """A kind's key in the metadata is the name of its module."""
    return kind.__module__.rpartition(".")[2]


@dataclass(frozen=True)
class Surroundings:
    """What is the same for every load."""

    project: Project
    loads: Mapping[str, Load]
    writers: Mapping[Table, str]
    #: The scripts that write each table that `external` lists.
    contributors: Mapping[Table, list[str]]
    #: Every declared job parameter, with its default.
    parameters: Mapping[str, str]
    files: ProjectFiles
    templates: Templates
    report: Report

    @cached_property
    def catalogs(self) -> frozenset[str]:
        return frozenset(
            self.project.resolved(self.project.catalog(name), name).lower() for name in self.project.targets
        )

    def is_external(self, name: str) -> bool:
        # Part by part: `raw.*` is not every table of a catalog named raw, nor does `*.*` let dev read prod.
        return any(
            pattern.count(".") == name.count(".") and fnmatchcase(name, pattern.lower())
            for pattern in self.project.external
        )


@dataclass(frozen=True)
class Scope:
    """Paths count from the load's entry. The loads and parameters that a kind asks for are noted as used."""

    load: Load
    around: Surroundings
    constants: Mapping[str, str] = field(default_factory=dict)
    expect: Sequence[Expectation] = ()
    #: The loads that it waits for, each with the place that says so.
    needs: dict[str, Place] = field(default_factory=dict)
    parameters: set[str] = field(default_factory=set)
    #: What it does that works only if its whole batch is one job without lane edges.
    in_one_job: dict[str, Place] = field(default_factory=dict)

    @property
    def project(self) -> Project:
        return self.around.project

    @cached_property
    def table(self) -> Table:
        return self.project.table(self.load)

    def place(self, *path: str | int, line: int | None = None) -> Place:
        """`line` counts within the text at `path`."""
        whole = ("loads", self.load.name, *path)
        return self.around.report.text_place(*whole, line=line) if line else self.around.report.place(*whole)

    def problem(self, code: Code, message: str, *path: str | int, line: int | None = None) -> None:
        if line:
            self.around.report.at(self.place(*path, line=line), code, message)
        else:
            self.around.report.error(code, message, "loads", self.load.name, *path)

    def find(self, name: str, kinds: tuple[type[K], ...], *path: str | int) -> K | None:
        """The load that the setting at `path` names, which this load then waits for."""
        found = self.around.loads.get(name)
        if found is None:
            fitting = (load.name for load in self.around.loads.values() if isinstance(load, kinds))
            self.around.report.unknown(Code.UNKNOWN_LOAD, "load", name, fitting, self.place(*path))
        elif not isinstance(found, kinds):
            wanted = listed(map(kind_of, kinds))
            self.problem(
                Code.INVALID_MODEL,
                f"`{name}` is a `{kind_of(type(found))}` load; this needs one of kind {wanted}",
                *path,
            )
        else:
            self.needs.setdefault(name, self.place(*path))
            return found
        return None

    def read(self, parts: tuple[str, ...], place: Place, writing: bool = False) -> Input | None:
        """The table with this one-, two- or three-part name. This load then waits for the one that writes it."""
        parts = tuple(part.lower() for part in parts)
        around, table = self.around, Table(*(self.table.schema, *parts)[-2:])
        if len(parts) > 2:
            if parts[0] in around.catalogs and not around.is_external(".".join(parts)):
                message = f"`{'.'.join(parts)}` names a target's catalog, so every target would read that one's table"
                around.report.at(place, Code.INVALID_SQL, f"{message}; write `{table}`, or list it under `external`")
                return None
            return Input(".".join(map(quoted, parts)), external=True)
        if writer := around.writers.get(table):
            if writer != self.load.name:
                self.needs.setdefault(writer, place)
            return Input(str(table))
        if around.is_external(str(table)):
            if not writing and self.load.name not in (scripts := around.contributors.get(table, [])):
                self.needs.update({script: place for script in scripts if script not in self.needs})
            return Input(".".join(map(quoted, table)), external=True)
        if table.name not in around.report.refused:
            namesakes = [other for other in around.writers if other.name == table.name]
            known = map(str, namesakes or around.writers)
            around.report.unknown(Code.UNKNOWN_TABLE, "table", str(table), known, place, NOT_OURS)
        return None

    def parameter(self, name: str, *path: str | int, line: int | None = None) -> None:
        """Notes that the text at `path` uses a parameter or a constant."""
        if name in self.around.parameters:
            self.parameters.add(name)
        elif name not in self.known_parameters:
            place = self.place(*path, line=line)
            self.around.report.unknown(
                Code.UNKNOWN_PARAMETER, "parameter", name, self.known_parameters, place, "declare it under `parameters`"
            )

    @property
    def known_parameters(self) -> list[str]:
        return [*self.around.parameters, *self.constants, *parameters.IN_SQL]

    def expression(self, sql: str, *path: str | int) -> None:
        """Checks the SQL expression at `path`, and notes the tables and parameters that it uses."""
        try:
            statement, *others = read_statements(f"select ({sql}\n)")
        except BadSql as fault:
            self.problem(Code.INVALID_SQL, str(fault).partition("; if Databricks")[0], *path)
            return
        if others:
            self.problem(Code.INVALID_SQL, "this must be one SQL expression", *path)
        for name, _ in statement.parameters:
            self.parameter(name, *path)
        for table in statement.names:
            found = table.role == "read" and self.read(table.parts, self.place(*path))
            if found and self.project.prefixed and not found.external:
                self.problem(
                    Code.INVALID_SQL,
                    "a table named in an expression cannot follow a `schema_prefix`; join it in a `sql` load",
                    *path,
                )

    def needs_one_job(self, feature: str, *path: str | int) -> None:
        self.in_one_job.setdefault(feature, self.place(*path))

    def inherit_parameters(self) -> None:
        """For code that we cannot read: it may use any parameter of its project or its batch."""
        self.parameters.update(self.project.parameters, self.project.batches[self.load.batch].parameters)

    def expectations(self) -> list[tuple[Input | None, dict[str, Any]]]:
        """Each expectation's table, and the arguments of its `run.expect`."""
        found = []
        for index, rule in enumerate(self.expect):
            table: Input | None = Input(str(self.table))
            if rule.input:
                load = self.around.loads.get(rule.input)
                parts = self.project.table(load) if load else tuple(rule.input.replace("`", "").split("."))
                table = self.read(parts, self.place("expect", index, "input"))
            found.append((table, rule.arguments()))
        return found

    def rules(self) -> tuple[Rule, ...]:
        """Call it once the conditions have been checked."""
        rules = []
        for table, arguments in self.expectations():
            if "condition" in arguments:
                arguments["condition"] = with_blanks(arguments["condition"])
            if table:
                rules.append(Rule(table, arguments))
        return tuple(rules)

    def sql_name(self, table: Table) -> str:
        """How SQL names a load's table. For one in braces, genrun puts the prefixed table or the rows that passed."""
        return f"{{{table}}}" if self.project.prefixed or str(table) in self.quarantined else table.sql

    @cached_property
    def quarantined(self) -> frozenset[str]:
        """The inputs of which the load sees only the rows that pass its expectations."""
        names = (
            table.name for table, rule in self.expectations() if table and rule.get("on_violation") == "quarantine"
        )
        return frozenset(names) - {str(self.table)}

    def render(self, template: str, /, **values: Any) -> str:
        return self.around.templates.render(template, load=self.load, **values)
