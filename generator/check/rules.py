"""Every check, in order. A check reports problems, and computes nothing that a later step needs."""

from generator.analyze.variables import generated_variables
from generator.analyze.warehouse import Warehouse
from generator.check.alerts import check_alerts
from generator.check.compute import check_compute
from generator.check.control_flow import check_control_flow
from generator.check.effects import check_effects
from generator.check.jobs import check_job_limits, check_nesting, job_keys
from generator.check.loads import check_loads
from generator.check.parameters import check_parameters, check_task_parameters
from generator.check.pins import check_pins
from generator.check.raw_fields import check_raw_fields
from generator.check.references import check_references
from generator.check.targets import check_targets
from generator.check.tasks import check_tasks
from generator.check.variables import check_variables
from generator.check.workflows import check_watched_tables, check_workflows
from generator.check.writers import check_writers
from generator.diagnostics.report import Report
from generator.plan.schedule import Plan


def check_warehouse(warehouse: Warehouse, report: Report) -> None:
    check_parameters(warehouse, report)
    check_variables(warehouse, report)
    check_writers(warehouse, report)
    check_loads(warehouse, report)
    check_watched_tables(warehouse, report)
    check_targets(warehouse, report)
    check_workflows(warehouse, report)
    check_control_flow(warehouse, report)
    check_task_parameters(warehouse, report)
    for target, variant in warehouse.metadata.distinct_variants().items():
        check_tasks(warehouse, variant, report.for_target(target))
    for target, variant in warehouse.metadata.variants.items():
        check_compute(variant, target, report.for_target(target))
        check_raw_fields(warehouse, target, report.for_target(target))
    check_effects(warehouse, report)


def check_plan(warehouse: Warehouse, plan: Plan, report: Report) -> None:
    check_pins(warehouse, plan, report)
    check_references(warehouse, job_keys(warehouse, plan, report), generated_variables(warehouse), report)
    check_nesting(warehouse, plan, report)
    for target in warehouse.project.targets:
        check_job_limits(warehouse, plan, target, report.for_target(target))
        check_alerts(warehouse, target, report.for_target(target))
