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
    events = level.notify.events() if level.notify else {}
    # The API keeps addresses and destinations in two fields, each by event.
    emails, webhooks = {}, {}
    for event, recipients in events.items():
        if recipients.email:
            emails[EVENTS[event]] = sorted(set(recipients.email))
        if recipients.destinations:
            webhooks[EVENTS[event]] = [{"id": destination} for destination in sorted(set(recipients.destinations))]

    mutes = set(muted(level))
    # Databricks applies a job's muting to none of its tasks or sub-jobs, so it is repeated wherever they alert.
    if events:
        mutes |= muted_above
    # Only tasks are retried, so a job has no such setting.
    if not is_task:
        mutes.discard("retries")

    fields: dict[str, Any] = {}
    if emails:
        fields["email_notifications"] = emails
    if webhooks:
        fields["webhook_notifications"] = webhooks
    if mutes:
        fields["notification_settings"] = {key: True for mute, key in MUTES.items() if mute in mutes}
    for metric, limit in level.health_rules().items():
        rules = fields.setdefault("health", {"rules": []})["rules"]
        rules.append(OneLine(metric=metric, op="GREATER_THAN", value=limit))
    return fields
