"""What a `task` load gets from its job, where that is not what it seems to ask for."""

from generator.analyze.preludes import dt_is_an_instant, prelude_keys
from generator.analyze.warehouse import CheckedLoad, Warehouse
from generator.diagnostics.codes import Code
from generator.diagnostics.report import Report
from generator.jobs.task import Task
from generator.model.limits import MAX_KEY_LENGTH
from generator.runtime.parameters import DT


def check_task_loads(warehouse: Warehouse, report: Report) -> None:
    for name, load in warehouse.loads.items():
        if load.program.task is None:
            continue
        task = Task(load.program.task).working
        _check_prelude_keys(load, warehouse, report)
        _check_wheel(name, task, report)
        if task.condition and load.settings.backfill is False:
            message = "a condition decides in a backfill too; set `backfill: false` on the loads that follow it"
            report.error(Code.NO_EFFECT, message, "loads", name, "backfill")
        for path in task.named_parameters:
            if path[-1] == DT and dt_is_an_instant(load.settings.batch, warehouse):
                message = (
                    "the job's `dt` overrides this, and in a scheduled run it is an instant in UTC; "
                    "for the `dt` that other loads see, use another name, as in `day: '{{job.parameters.dt}}'`"
                )
                report.warn(Code.PUSHED_PARAMETERS, message, "loads", name, "task", *path)


def _check_prelude_keys(load: CheckedLoad, warehouse: Warehouse, report: Report) -> None:
    name = load.settings.name
    longest = max(prelude_keys(load, warehouse), key=len, default=name)
    if len(longest) > MAX_KEY_LENGTH:
        start = longest.removesuffix(name)
        message = f"it needs a task `{start}NAME`, so its name can have {MAX_KEY_LENGTH - len(start)} characters"
        report.error(Code.OVER_LIMIT, message, "loads", name)


def _check_wheel(name: str, task: Task, report: Report) -> None:
    """The list is not written for the user: a wheel may rely on a parameter that is pushed down."""
    named = task.part("python_wheel_task").texts("named_parameters")
    if named:
        arguments = ", ".join(f'"--{key}={value}"' for key, value in named.items())
        message = (
            "with `named_parameters` the wheel also gets every job parameter, such as `--gen_lib`, which a strict "
            f"argparse refuses; `parameters: [{arguments}]` gives it only these"
        )
        report.warn(Code.PUSHED_PARAMETERS, message, "loads", name, "task", "python_wheel_task", "named_parameters")
