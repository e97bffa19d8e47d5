"""Job parameters: one default each, because a parent job's value beats its child's."""

from generator.analyze.parameters import Declaration, declarations
from generator.analyze.warehouse import Warehouse
from generator.diagnostics.codes import Code
from generator.diagnostics.problems import KeyPath
from generator.diagnostics.report import Report
from generator.jobs.references import dynamic_values
from generator.model.limits import MAX_PARAMETER_CHARACTERS

#: What our own parameters take of the limit, generously.
_OURS = 1_000


def check_parameters(warehouse: Warehouse, report: Report) -> None:
    first: dict[str, Declaration] = {}
    for declared in declarations(warehouse.metadata):
        _check_value(declared.default, declared.path, report)
        other = first.setdefault(declared.name, declared)
        if other.default != declared.default:
            message = (
                f"`{declared.name}` defaults to `{declared.default}` here but to `{other.default}` at "
                f"{report.place(*other.path)}; a parameter has one value in a run, and `constants` can differ by load"
            )
            report.error(Code.PARAMETER_CLASH, message, *declared.path)
    for name, target in warehouse.project.targets.items():
        _check_overrides(target.parameters, ("targets", name, "parameters"), first, report)
    _check_overrides(warehouse.project.local.parameters, ("local", "parameters"), first, report)


def _check_overrides(
    overrides: dict[str, str], path: KeyPath, declared: dict[str, Declaration], report: Report
) -> None:
    in_effect = dict(declared)
    for name, value in overrides.items():
        in_effect[name] = Declaration(name, value, (*path, name))
        _check_value(value, (*path, name), report)
        if name not in declared:
            report.unknown(Code.UNKNOWN_PARAMETER, "parameter", name, declared, report.place(*path, name))
    # Databricks counts the parameters as JSON, which adds six characters to each.
    size = sum(len(name) + len(value) + 6 for name, value, _ in in_effect.values())
    if size > MAX_PARAMETER_CHARACTERS - _OURS:
        longest = max(in_effect.values(), key=lambda each: (len(each.default), each.name))
        message = f"a job's parameters hold {MAX_PARAMETER_CHARACTERS:,} characters, ours included; use `constants`"
        report.error(Code.OVER_LIMIT, message, *longest.path)


def _check_value(value: str, path: KeyPath, report: Report) -> None:
    for reference in dynamic_values(value):
        # Databricks would pass a misspelt one on as text.
        if not reference.describes_the_run:
            report.error(
                Code.UNKNOWN_REFERENCE,
                f"Databricks does not resolve `{reference}` in a job parameter's default; "
                "it knows values such as `{{job.start_time.iso_date}}`",
                *path,
            )
