"""Compiles every load, and finds what each waits for."""

from collections.abc import Mapping
from dataclasses import replace

from generator.analyze.warehouse import CheckedLoad
from generator.diagnostics.codes import Code
from generator.diagnostics.problems import Place
from generator.diagnostics.report import Report
from generator.loads.common.kind import Kind, NotebookKind
from generator.loads.common.scope import Scope, Surroundings
from generator.model.names import Table
from generator.reader.metadata import Metadata


def surroundings(metadata: Metadata, parameters: Mapping[str, str], report: Report) -> Surroundings:
    around = Surroundings(
        metadata.project, metadata.loads, {}, {}, parameters, metadata.files, metadata.templates, report
    )
    writers, contributors = _writers(metadata.loads, around)
    return replace(around, writers=writers, contributors=contributors)


def compile_loads(metadata: Metadata, around: Surroundings) -> dict[str, CheckedLoad]:
    loads = {name: _compile(load, load.scope(around)) for name, load in metadata.loads.items()}
    if all(load.enabled for load in around.loads.values()):
        return loads
    for load in (load for load in loads.values() if load.settings.enabled):
        for need in (need for need in load.needs if not around.loads[need].enabled):
            around.report.at(
                load.needs[need],
                Code.DISABLED_DEPENDENCY,
                f"`{need}` is disabled, so its table is not refreshed",
                warning=True,
            )
    return {name: replace(load, needs=_relinked(load, loads)) for name, load in loads.items() if load.settings.enabled}


def _writers(loads: Mapping[str, Kind], around: Surroundings) -> tuple[dict[Table, str], dict[Table, list[str]]]:
    """One writer a table: two would race, and a reader could wait for only one of them."""
    report = around.report
    writers: dict[Table, str] = {}
    contributors: dict[Table, list[str]] = {}
    names: dict[str, str] = {}
    for name, load in sorted(loads.items(), key=lambda item: not item[1].enabled):
        if (first := names.setdefault(name.lower(), name)) != name:
            report.error(
                Code.DEFINED_TWICE,
                f"`{name}` differs only in case from `{first}` at {report.place('loads', first)}",
                "loads",
                name,
            )
            continue
        own = around.project.table(load)
        for table, role in load.outputs(load.scope(around)):
            if table != own and role != "side table" and around.is_external(str(table)):
                contributors.setdefault(table, []).append(name)
            elif (first := writers.setdefault(table, name)) != name and load.enabled:
                message = f"`{name}` and `{first}` at {report.place('loads', first, 'table')} both write `{table}`"
                report.error(Code.TWO_WRITERS, f"{message}; a table has one load", "loads", name, "table")
            elif str(table) in (around.project.run_records, around.project.run_records_fallback):
                report.error(
                    Code.TWO_WRITERS,
                    f"`{table}` holds the run records; give this load another table",
                    "loads",
                    name,
                    "table",
                )
    return writers, contributors


def _compile(load: Kind, scope: Scope) -> CheckedLoad:
    problems = len(scope.around.report.problems)
    program = load.compile(scope)
    for index, dependency in enumerate(load.depends_on):
        scope.find(dependency.load, (Kind,), "depends_on", index)
        if dependency.outcome:
            scope.needs_one_job("branching on an `outcome`", "depends_on", index)
    if load.run_if not in (None, "ALL_SUCCESS"):
        scope.needs_one_job("`run_if`", "run_if")
    scope.expectations()
    if isinstance(load, NotebookKind):
        _check_notebook(load, scope)
    elif scope.project.of_batch(load.batch, "backfill") is False:
        message = "a `task` load cannot sit out backfills with its batch; have it read the parameter `is_backfill`"
        scope.around.report.at(scope.place(), Code.BACKFILL_NOT_SKIPPED, message, warning=True)
    is_sound = all(problem.warning for problem in scope.around.report.problems[problems:])
    program = replace(program, outputs=load.outputs(scope), rules=scope.rules() if is_sound else ())
    parameters = frozenset((*scope.parameters, *load.parameters))
    return CheckedLoad(load, scope.table, program, scope.needs, parameters, scope.in_one_job, scope.place(load.kind))


def _check_notebook(load: NotebookKind, scope: Scope) -> None:
    for index, required in enumerate(load.requires):
        other = scope.find(required.load, (Kind,), "requires", index)
        if other and not (other.enabled and isinstance(other, NotebookKind)):
            reason = "it is a `task` load" if other.enabled else "it is disabled"
            scope.problem(
                Code.INVALID_REQUIREMENT, f"`{other.name}` never leaves a run record: {reason}", "requires", index
            )
    for name in load.constants.keys() & scope.around.parameters.keys():
        scope.problem(
            Code.PARAMETER_CLASH,
            f"`{name}` is also a job parameter, which has one value in a run; rename the constant",
            "constants",
            name,
        )
    for index, rule in enumerate(load.expect):
        if rule.condition:
            scope.expression(rule.condition, "expect", index, "condition")
    if any("${" in value for value in load.constants.values()):
        scope.problem(
            Code.UNKNOWN_REFERENCE,
            "a constant is compiled into the notebook, where `${...}` is not resolved; use a parameter",
            "constants",
        )


def _relinked(load: CheckedLoad, loads: Mapping[str, CheckedLoad]) -> dict[str, Place]:
    """In place of a disabled load, what that one waited for."""
    needs: dict[str, Place] = {}
    pending = list(load.needs.items())
    for name, place in pending:
        if name not in needs:
            needs[name] = place
            if not loads[name].settings.enabled:
                pending += [(earlier, place) for earlier in loads[name].needs]
    return {name: place for name, place in needs.items() if loads[name].settings.enabled}
