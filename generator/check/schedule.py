"""Hands the warehouse to the planner, and puts the planner's faults at their lines."""

from generator.check.warehouse import Warehouse
from generator.model.limits import MAX_TASKS
from generator.model.report import Report
from generator.plan.inputs import BatchRules, BatchTuning, Slot, Tuning, Work
from generator.plan.planner import Unplannable, make_plan
from generator.plan.schedule import Plan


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
        return make_plan(*planner_inputs(warehouse))
    except Unplannable as error:
        for fault in error.faults:
            edge = fault.setting == "depends_on" and warehouse.loads[fault.load].needs.get(fault.needs or "")
            report.at(edge or report.place("loads", fault.load, fault.setting), fault.message)
        return Plan({})
