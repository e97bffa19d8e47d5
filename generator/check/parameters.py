"""Job parameters: one default each, because a parent job's value beats its child's."""

from generator.analyze.binding import working_task
from generator.analyze.warehouse import Warehouse
from generator.diagnostics.codes import Code
from generator.diagnostics.problems import KeyPath
from generator.diagnostics.report import Report
from generator.jobs.references import dynamic_values, whole_dynamic_value
from generator.model.limits import MAX_PARAMETER_CHARACTERS
from generator.model.names import is_ours
from generator.reader.metadata import Metadata

_OWN_PARAMETERS = {
    "notebook_task": "base_parameters",
    "python_wheel_task": "named_parameters",
    "run_job_task": "job_parameters",
    "sql_task": "parameters",
}
#: What our own parameters take of the limit, generously.
_OURS = 1_000


def declared_parameters(metadata: Metadata, report: Report) -> dict[str, str]:
    project = metadata.project
    declarations: list[tuple[KeyPath, dict[str, str]]] = [
        ((), project.parameters),
        *((("batches", name), project.batches[name].parameters) for name in sorted(project.batches)),
        *((("loads", name), load.parameters) for name, load in metadata.loads.items() if load.parameters),
    ]
    first: dict[str, tuple[str, KeyPath]] = {}
    for owner, parameters in declarations:
        for name, default in parameters.items():
            path = (*owner, "parameters", name)
            _check_value(default, path, report)
            other, where = first.setdefault(name, (default, path))
            if other != default:
                message = f"`{name}` defaults to `{default}` here but to `{other}` at {report.place(*where)}"
                report.error(
                    Code.PARAMETER_CLASH,
                    f"{message}; a parameter has one value in a run, and `constants` can differ by load",
                    *path,
                )
    defaults = {name: first[name][0] for name in sorted(first)}
    overrides: dict[KeyPath, dict[str, str]] = {
        ("targets", name): target.parameters for name, target in project.targets.items()
    }
    for owner, parameters in (overrides | {("local",): project.local.parameters}).items():
        for name, value in parameters.items():
            _check_value(value, (*owner, "parameters", name), report)
            if name not in defaults:
                report.unknown(
                    Code.UNKNOWN_PARAMETER, "parameter", name, defaults, report.place(*owner, "parameters", name)
                )
        values = defaults | parameters
        if sum(len(name) + len(value) + 6 for name, value in values.items()) > MAX_PARAMETER_CHARACTERS - _OURS:
            longest = max(values, key=lambda name: (len(values[name]), name))
            path = (*owner, "parameters", longest) if longest in parameters else first[longest][1]
            report.error(
                Code.OVER_LIMIT,
                f"a job's parameters hold {MAX_PARAMETER_CHARACTERS:,} characters, ours included; use `constants`",
                *path,
            )
    return defaults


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
