"""Notifications, and the thresholds behind them."""

from typing import Annotated, Literal, Self

from pydantic import PositiveInt, model_validator

from generator.diagnostics.codes import Code
from generator.jobs.references import BUNDLE_REFERENCE_PATTERN
from generator.model.limits import MAX_DESTINATIONS
from generator.model.settings import Duration, Invalid, Many, Settings, matching

#: Our name for each event, and the API's.
EVENTS = {
    "start": "on_start",
    "success": "on_success",
    "failure": "on_failure",
    "duration": "on_duration_warning_threshold_exceeded",
    "backlog": "on_streaming_backlog_exceeded",
}
Mute = Literal["skipped", "canceled", "retries"]


class Recipients(Settings):
    """Who hears of one event."""

    email: Many[
        Annotated[
            str,
            matching(
                rf"[^@\s,;{{}}]+@[^@\s,;{{}}]+\.\w+|{BUNDLE_REFERENCE_PATTERN}",
                "one e-mail address (Databricks drops lists in one text, and run-time `{{...}}` values)",
            ),
        ]
    ] = ()
    """Addresses."""
    destinations: Many[
        Annotated[
            str,
            matching(
                rf"[0-9a-fA-F]{{8}}(-[0-9a-fA-F]{{4}}){{3}}-[0-9a-fA-F]{{12}}|{BUNDLE_REFERENCE_PATTERN}",
                "the id of a system destination, which is a UUID",
            ),
        ]
    ] = ()
    """Ids of system destinations (Slack, Teams, PagerDuty, webhooks); at most three."""

    @model_validator(mode="after")
    def _within_limit(self) -> Self:
        if len(set(self.destinations)) > MAX_DESTINATIONS:
            message = f"an event can have at most {MAX_DESTINATIONS} destinations"
            raise Invalid(message, "destinations", code=Code.OVER_LIMIT)
        return self


class Notify(Settings):
    """Notifications of a workflow, a batch or a load. From a workflow or batch, only `mute` is passed down."""

    start: Recipients | None = None
    """When it starts."""
    success: Recipients | None = None
    """When it succeeds."""
    failure: Recipients | None = None
    """When it fails."""
    duration: Recipients | None = None
    """When it runs for longer than `expected_duration`."""
    backlog: Recipients | None = None
    """When a stream falls further behind than `max_backlog`."""
    mute: Many[Mute] = ()
    """No alerts for `skipped` or `canceled` runs, or for `retries` before a load's last attempt."""

    def events(self) -> dict[str, Recipients]:
        """The events that somebody hears of."""
        heard = {}
        for event in EVENTS:
            recipients = getattr(self, event)
            if recipients and (recipients.email or recipients.destinations):
                heard[event] = recipients
        return heard


class Backlog(Settings):
    """How far a stream may fall behind."""

    bytes: PositiveInt | None = None
    """In bytes."""
    files: PositiveInt | None = None
    """In files."""
    records: PositiveInt | None = None
    """In records."""
    seconds: Duration | None = None
    """In time."""


class Alerts(Settings):
    notify: Notify | None = None
    """Who is told of what."""
    expected_duration: Duration | None = None
    """The threshold of the `duration` alert."""
    max_backlog: Backlog | None = None
    """The thresholds of the `backlog` alert."""

    def over(self, defaults: Notify | None) -> "Alerts":
        """A load's alerts: the defaults fill in each event that it does not state, and `mute`."""
        if not defaults:
            return self
        notify = dict(defaults)
        # These two fire only where there is a threshold.
        if not self.expected_duration:
            notify["duration"] = None
        if not self.max_backlog:
            notify["backlog"] = None
        if self.notify:
            notify |= {key: value for key, value in self.notify if key in self.notify.model_fields_set}
        return Alerts(notify=Notify(**notify), expected_duration=self.expected_duration, max_backlog=self.max_backlog)

    def health_rules(self) -> dict[str, int]:
        """The thresholds, by the API's name for each metric."""
        rules = {}
        if self.expected_duration:
            rules["RUN_DURATION_SECONDS"] = self.expected_duration
        for unit, limit in self.max_backlog or ():
            if limit:
                rules[f"STREAMING_BACKLOG_{unit.upper()}"] = limit
        return rules
