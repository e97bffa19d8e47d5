"""Notifications and health rules in the Jobs API's fields."""

from collections.abc import Set
from typing import Any

from generator.bundle.emitter import OneLine
from generator.model.alerts import EVENTS, Alerts

MUTES = {
    "canceled": "no_alert_for_canceled_runs",
    "skipped": "no_alert_for_skipped_runs",
    "retries": "alert_on_last_attempt",
}


def muted(level: Alerts) -> frozenset[str]:
    return frozenset(level.notify.mute if level.notify else ())


def alert_fields(level: Alerts, muted_above: Set[str], is_task: bool) -> dict[str, Any]:
    """Databricks applies a job's muting to none of its tasks or sub-jobs, so it is repeated wherever they alert."""
    events = level.notify.events() if level.notify else {}
    mutes = muted(level) | (muted_above if events else set())
    rules = [OneLine(metric=metric, op="GREATER_THAN", value=limit) for metric, limit in level.health_rules().items()]
    fields = {
        "email_notifications": {EVENTS[event]: sorted(set(to.email)) for event, to in events.items() if to.email},
        "webhook_notifications": {
            EVENTS[event]: [{"id": destination} for destination in sorted(set(to.destinations))]
            for event, to in events.items()
            if to.destinations
        },
        "notification_settings": {
            key: True for mute, key in MUTES.items() if mute in mutes and (is_task or mute != "retries")
        },
        "health": {"rules": rules} if rules else {},
    }
    return {key: value for key, value in fields.items() if value}
