"""Job parameters: one default each, because a parent job's value beats its child's."""

from generator.analyze.binding import working_task
from generator.analyze.parameters import Declaration, declarations
from generator.analyze.warehouse import Warehouse
from generator.diagnostics.codes import Code
from generator.diagnostics.problems import KeyPath
from generator.diagnostics.report import Report
from generator.jobs.references import dynamic_values, whole_dynamic_value
from generator.model.limits import MAX_PARAMETER_CHARACTERS
from generator.model.names import is_ours

_OWN_PARAMETERS = {
    "notebook_task": "base_parameters",
    "python_wheel_task": "named_parameters",
    "run_job_task": "job_parameters",
    "sql_task": "parameters",
}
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


def check_task_parameters(warehouse: Warehouse, report: Report) -> None:
    """A job parameter reaches every task below its job, and beats the task's own of the same name."""
    tasks = {name: load for name, load in warehouse.loads.items() if load.program.task}
    if not tasks:
        return
    used = {
        batch: {name for load in loads for name in warehouse.loads[load].parameters}
        for batch, loads in warehouse.batches.items()
    }
    reaching = {batch: set(names) for batch, names in used.items()}
    for target in warehouse.project.targets:
        for batches in warehouse.workflows_in(target).values():
            for batch in batches:
                reaching[batch].update(*(used[other] for other in batches))
    for name, load in tasks.items():
        task = working_task(load.program.task or {})
        for kind, key in _OWN_PARAMETERS.items():
            own = task[kind].get(key) if isinstance(task.get(kind), dict) else None
            for parameter, value in own.items() if isinstance(own, dict) else ():
                reference = whole_dynamic_value(value)
                passed_on = reference is not None and reference.parameter == parameter
                if (parameter in reaching[load.settings.batch] or is_ours(parameter)) and not passed_on:
                    message = f"the job parameter `{parameter}` would silently override this value; rename one of them"
                    report.error(Code.PARAMETER_CLASH, message, "loads", name, "task", kind, key, parameter)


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
