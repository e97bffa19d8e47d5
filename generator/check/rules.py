"""Every check, in order."""

from generator.analyze.extras import read_extras
from generator.analyze.loads import compile_loads, surroundings
from generator.analyze.warehouse import Warehouse
from generator.check.alerts import check_alerts
from generator.check.compute import check_compute
from generator.check.control_flow import check_control_flow
from generator.check.effects import check_effects
from generator.check.jobs import check_job_limits, check_nesting, job_keys
from generator.check.parameters import check_task_parameters, declared_parameters
from generator.check.raw_fields import check_raw_fields
from generator.check.references import check_references
from generator.check.targets import check_targets
from generator.check.tasks import check_tasks
from generator.check.variables import generated_variables
from generator.check.workflows import check_watched_tables, check_workflows
from generator.diagnostics.report import Report
from generator.plan.schedule import Plan
from generator.reader.metadata import Metadata


def check_model(metadata: Metadata, report: Report) -> Warehouse:
    parameters = declared_parameters(metadata, report)
    around = surroundings(metadata, parameters, report)
    warehouse = Warehouse(
        metadata, compile_loads(metadata, around), parameters, around.writers, read_extras(metadata.files, report)
    )
    check_watched_tables(warehouse, around)
    check_targets(warehouse, report)
    check_workflows(warehouse, report)
    check_control_flow(warehouse, report)
    check_task_parameters(warehouse, report)
    for target, variant in {id(variant): (target, variant) for target, variant in metadata.variants.items()}.values():
        check_tasks(warehouse, variant, report.for_target(target))
    for target, variant in metadata.variants.items():
        check_compute(variant, target, metadata.files, report.for_target(target))
        check_raw_fields(warehouse, target, report.for_target(target))
    check_effects(warehouse, report)
    return warehouse


def check_plan(warehouse: Warehouse, plan: Plan, report: Report) -> None:
    check_references(warehouse, job_keys(warehouse, plan, report), generated_variables(warehouse, report), report)
    check_nesting(warehouse, plan, report)
    for target in warehouse.project.targets:
        check_job_limits(warehouse, plan, target, report.for_target(target))
        check_alerts(warehouse, target, report.for_target(target))
