"""Notifications, thresholds, schedules and triggers: from the Jobs API's fields into ours.

Each function removes from `fields` what it has taken. The rest is passed on as it is.
"""

from contextlib import suppress
from typing import Any

from pydantic import ValidationError

from generator.bundle.alerts import MUTES
from generator.bundle.emitter import OneLine
from generator.importers.proposal import Notes
from generator.model.alerts import EVENTS, Alerts, Notify
from generator.model.cron import fires_twice
from generator.model.settings import Settings
from generator.model.triggers import Schedule, Trigger

_WAITS = {
    "min_time_between_triggers_seconds": "min_time_between",
    "wait_after_last_change_seconds": "wait_after_last_change",
}


def duration(seconds: Any) -> str | None:
    """
    >>> duration(7200), duration(90), duration("${var.x}")
    ('2h', '90s', None)
    """
    if not isinstance(seconds, int) or not 0 < seconds < 2**31:
        return None
    return next(f"{seconds // size}{unit}" for unit, size in (("h", 3600), ("m", 60), ("s", 1)) if not seconds % size)


def fits(model: type[Settings], data: Any) -> bool:
    with suppress(ValidationError):
        return bool(model.model_validate(data))
    return False


def take_alerts(fields: dict[str, Any], mutes: bool = True) -> dict[str, Any]:
    thresholds = _take_thresholds(fields)
    emails, hooks = fields.get("email_notifications", {}), fields.get("webhook_notifications", {})
    notify: dict[str, Any] = {}
    for event, key in EVENTS.items():
        recipients = {"email": emails.get(key), "destinations": [hook["id"] for hook in hooks.get(key, ())]}
        to = OneLine((name, items) for name, items in recipients.items() if items)
        needs = {"duration": "expected_duration", "backlog": "max_backlog"}.get(event)
        if to and fits(Notify, {event: to}) and (not needs or needs in thresholds):
            notify[event] = to
            emails.pop(key, None)
            hooks.pop(key, None)
    if mutes and (
        muted := [name for name, key in MUTES.items() if fields.get("notification_settings", {}).get(key) is True]
    ):
        notify["mute"] = muted
        for name in muted:
            del fields["notification_settings"][MUTES[name]]
    for key in ("email_notifications", "webhook_notifications", "notification_settings"):
        if fields.get(key) == {}:
            del fields[key]
    return thresholds | ({"notify": notify} if notify else {})


def _take_thresholds(fields: dict[str, Any]) -> dict[str, Any]:
    thresholds: dict[str, Any] = {}
    for rule in fields.get("health", {}).get("rules", ()):
        if rule["metric"] == "RUN_DURATION_SECONDS":
            thresholds["expected_duration"] = duration(rule["value"]) or rule["value"]
        else:
            thresholds.setdefault("max_backlog", OneLine())[rule["metric"].rpartition("_")[2].lower()] = rule["value"]
    if not fits(Alerts, thresholds):
        return {}
    fields.pop("health", None)
    return thresholds


def take_start(fields: dict[str, Any], notes: Notes) -> dict[str, Any]:
    """A workflow's `schedule` or `trigger`. Runs that can share a day get their own `dt`."""
    for start in (fields.get(key, {}) for key in ("schedule", "trigger", "continuous")):
        # Stated, it would beat development mode, and every developer's copy would run.
        if start.get("pause_status") == "UNPAUSED":
            del start["pause_status"]
    if "schedule" in fields:
        return _schedule(fields.pop("schedule"), notes)
    given = fields.get("trigger", {})
    trigger: dict[str, Any] = {kind: _trigger(parts) for kind, parts in given.items() if isinstance(parts, dict)}
    if given.get("pause_status", "PAUSED") != "PAUSED" or not fits(Trigger, trigger):
        return {}
    del fields["trigger"]
    daily = trigger.get("periodic", {}).get("unit") in ("days", "weeks")
    return {"trigger": trigger} | _run_settings("pause_status" in given, not daily)


def _schedule(given: dict[str, Any], notes: Notes) -> dict[str, Any]:
    schedule = OneLine(cron=given["quartz_cron_expression"], time_zone=given["timezone_id"])
    if not fits(Schedule, schedule):
        notes.to_supply.append(f"the workflow's `schedule`: a build refuses `{'` in `'.join(schedule.values())}`")
        return {}
    if "${" in given.get("pause_status", ""):
        notes.to_check.append(f"the schedule is `paused`, since `{given['pause_status']}` has no value here")
    if "sql_condition" in given:
        notes.left_out.append("`schedule.sql_condition`: the schedule now fires whatever the query says")
    return {"schedule": schedule} | _run_settings("pause_status" in given, fires_twice(schedule["cron"], "day"))


def _trigger(fields: dict[str, Any]) -> OneLine:
    names = _WAITS | {"table_names": "tables"}
    return OneLine(
        (names.get(key, key), duration(value) or value if key in _WAITS else value.lower() if key == "unit" else value)
        for key, value in fields.items()
    )


def _run_settings(paused: bool, often: bool) -> dict[str, Any]:
    return ({"paused": True} if paused else {}) | ({"grain": "instant"} if often else {})
