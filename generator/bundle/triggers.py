"""A workflow's schedule or trigger in the Jobs API's fields."""

from typing import Any

from generator.analyze.warehouse import Warehouse
from generator.check.variables import CATALOG, SCHEMA_PREFIX
from generator.jobs.references import fill_bundle_references
from generator.model.project import Workflow
from generator.model.triggers import Debounced


def start_fields(workflow: Workflow, warehouse: Warehouse) -> dict[str, Any]:
    # Never UNPAUSED: stated, it would beat development mode, and every developer's copy would run on schedule.
    pause = {"pause_status": "PAUSED"} if workflow.paused else {}
    if schedule := workflow.schedule:
        return {"schedule": {"quartz_cron_expression": schedule.cron, "timezone_id": schedule.time_zone, **pause}}
    if not (trigger := workflow.trigger):
        return {}
    fields: dict[str, Any] = {}
    if arrival := trigger.file_arrival:
        fields["file_arrival"] = {"url": arrival.url.rstrip("/") + "/", **_debounced(arrival)}
    if update := trigger.table_update:
        fields["table_update"] = {
            "table_names": [_full_name(table, warehouse) for table in update.tables],
            "condition": update.condition,
            **_debounced(update),
        }
    if periodic := trigger.periodic:
        fields["periodic"] = {"interval": periodic.interval, "unit": periodic.unit.upper()}
    return {"trigger": fields | pause}


def _full_name(table: str, warehouse: Warehouse) -> str:
    if fill_bundle_references(table, lambda _: "").count(".") == 2:
        return table
    prefixed = warehouse.project.prefixed and tuple(table.lower().split(".")) in warehouse.writers
    return f"${{var.{CATALOG}}}." + f"${{var.{SCHEMA_PREFIX}}}" * prefixed + table


def _debounced(trigger: Debounced) -> dict[str, int]:
    waits = {
        "min_time_between_triggers_seconds": trigger.min_time_between,
        "wait_after_last_change_seconds": trigger.wait_after_last_change,
    }
    return {key: seconds for key, seconds in waits.items() if seconds}
