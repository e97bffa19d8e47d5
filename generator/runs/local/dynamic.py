"""Dynamic value references, such as `{{job.run_id}}`."""

from collections.abc import Mapping
from datetime import datetime

from generator.jobs.references import fill_dynamic_values


def time_values(name: str, moment: datetime) -> dict[str, str]:
    parts = {
        "iso_date": moment.date().isoformat(),
        "iso_datetime": moment.replace(tzinfo=None).isoformat(timespec="milliseconds"),
        "iso_weekday": moment.isoweekday(),
        "is_weekday": str(moment.isoweekday() < 6).lower(),
        "timestamp_ms": round(moment.timestamp() * 1000),
        **{part: getattr(moment, part) for part in ("year", "month", "day", "hour", "minute", "second")},
    }
    return {f"{name}.{part}": str(value) for part, value in parts.items()}


def substitute(text: object, values: Mapping[str, str]) -> str:
    return fill_dynamic_values(str(text), lambda reference: values.get(reference.name))
