"""Dynamic value references, such as `{{job.run_id}}`."""

import re
from collections.abc import Mapping
from datetime import datetime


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
    """An unknown reference stays as it is, and a value is never searched for further references.

    >>> substitute("{{job.parameters.`a-b`}} {{jb.id}}", {"job.parameters.a-b": "{{job.id}}", "job.id": "7"})
    '{{job.id}} {{jb.id}}'
    """
    return re.sub(r"\{\{\s*([^{}]+?)\s*\}\}", lambda match: values.get(match[1].replace("`", ""), match[0]), str(text))
