"""Hands the warehouse to the planner, and puts the planner's faults at their lines."""

from generator.analyze.warehouse import Warehouse
from generator.diagnostics.codes import Code
from generator.diagnostics.report import Report
from generator.model.limits import MAX_TASKS
from generator.plan.inputs import BatchRules, BatchTuning, Slot, Tuning, Work
from generator.plan.planner import Unplannable, make_plan
from generator.plan.schedule import BatchPlan, Plan


def planner_inputs(warehouse: Warehouse) -> tuple[list[Work], list[BatchRules], Tuning]:
    project = warehouse.project
    work = [
        Work(name, pins.batch, tuple(sorted(load.needs)), pins.solve_order, pins.thread, pins.own_thread, pins.seconds)
        for name, load in warehouse.loads.items()
        for pins in [load.settings]
    ]
    # `on_failure: continue` takes one task of each job for the closing check.
    rules = [
        BatchRules(name, project.layout(name), project.threads(name), MAX_TASKS - project.continues(name))
        for name in warehouse.batches
    ]
    tuning = {
        name: BatchTuning(batch.layout, batch.threads, {load: Slot(**dict(slot)) for load, slot in batch.loads.items()})
        for name, batch in project.tuning.batches.items()
    }
    return work, rules, Tuning(tuning)


def schedule(warehouse: Warehouse, report: Report) -> Plan:
    """After a fault, an empty plan."""
    try:
        plan = make_plan(*planner_inputs(warehouse))
    except Unplannable as error:
        for fault in error.faults:
            edge = fault.setting == "depends_on" and warehouse.loads[fault.load].needs.get(fault.needs or "")
            report.at(edge or report.place("loads", fault.load, fault.setting), fault.code, fault.message)
        return Plan({})
    for batch in plan.batches.values():
        if warehouse.project.layout(batch.name) == "flat" and warehouse.project.threads(batch.name) is None:
            _check_pins(warehouse, batch, report)
    return plan


def _check_pins(warehouse: Warehouse, batch: BatchPlan, report: Report) -> None:
    """A pin adds edges, and Databricks would take them for dependencies when it decides which branch runs."""
    loads = {name: warehouse.loads[name] for name in batch.solve_orders}
    user = next((name for name, load in loads.items() if load.in_one_job), None)
    if user is None:
        return
    edges = ((other, name) for job in batch.jobs for name, waits in job.waits_for.items() for other in waits)
    for earlier, later in edges:
        if earlier not in loads[later].needs:
            pins = [(name, pin) for pin in ("solve_order", "thread") for name in (later, earlier)]
            name, pin = next((name, pin) for name, pin in pins if getattr(loads[name].settings, pin))
            message = f"this pin makes `{later}` wait for `{earlier}`, which would change the meaning of"
            feature = min(loads[user].in_one_job)
            report.error(Code.CONTROL_FLOW, f"{message} {feature} in `{user}`; use `depends_on`", "loads", name, pin)
            return
