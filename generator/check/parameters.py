"""Job parameters: one default each, because a parent job's value beats its child's."""

import re

from generator.model.limits import MAX_PARAMETER_CHARACTERS
from generator.model.report import Report
from generator.model.settings import KeyPath
from generator.reader.metadata import Metadata

#: The dynamic values that a job parameter's default can hold. Databricks passes a misspelt one on as text.
_DYNAMIC = re.compile(
    r"job\.(id|name|run_id|repair_count|trigger\.type|trigger\.file_arrival\.location|trigger\.table_update\..+)"
    r"|job\.(start_time|trigger\.time)\.(iso_weekday|is_weekday|iso_date|iso_datetime|year|month|day|hour|minute|second|timestamp_ms)"
    r"|workspace\.(id|url)"
)
#: What our own parameters take of the limit, generously.
_OURS = 1_000


def declared_parameters(metadata: Metadata, report: Report) -> dict[str, str]:
    project = metadata.project
    declarations: list[tuple[KeyPath, dict[str, str]]] = [
        ((), project.parameters),
        *((("batches", name), project.batches[name].parameters) for name in sorted(project.batches)),
        *((("loads", name), load.parameters) for name, load in metadata.loads.items() if load.parameters),
    ]
    first: dict[str, tuple[str, KeyPath]] = {}
    for owner, parameters in declarations:
        for name, default in parameters.items():
            path = (*owner, "parameters", name)
            _check_value(default, path, report)
            other, where = first.setdefault(name, (default, path))
            if other != default:
                message = f"`{name}` defaults to `{default}` here but to `{other}` at {report.place(*where)}"
                report.error(
                    f"{message}; a parameter has one value in a run, and `constants` can differ by load", *path
                )
    defaults = {name: first[name][0] for name in sorted(first)}
    overrides: dict[KeyPath, dict[str, str]] = {
        ("targets", name): target.parameters for name, target in project.targets.items()
    }
    for owner, parameters in (overrides | {("local",): project.local.parameters}).items():
        for name, value in parameters.items():
            _check_value(value, (*owner, "parameters", name), report)
            if name not in defaults:
                report.unknown("parameter", name, defaults, report.place(*owner, "parameters", name))
        values = defaults | parameters
        if sum(len(name) + len(value) + 6 for name, value in values.items()) > MAX_PARAMETER_CHARACTERS - _OURS:
            longest = max(values, key=lambda name: (len(values[name]), name))
            path = (*owner, "parameters", longest) if longest in parameters else first[longest][1]
            report.error(
                f"a job's parameters hold at most {MAX_PARAMETER_CHARACTERS:,} characters, ours included; use `constants`",
                *path,
            )
    return defaults


def _check_value(value: str, path: KeyPath, report: Report) -> None:
    for reference in re.findall(r"\{\{\s*(.*?)\s*\}\}", value):
        if not _DYNAMIC.fullmatch(reference):
            report.error(
                f"Databricks does not resolve `{{{{{reference}}}}}` in a job parameter's default; it knows values such as `{{{{job.start_time.iso_date}}}}`",
                *path,
            )
