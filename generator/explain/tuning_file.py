"""`tuning.yml`: a line for each load, in name order, so that two branches rarely touch the same line."""

import json
import re
from pathlib import Path

from generator.diagnostics.problems import Place, Refusal
from generator.plan.inputs import Slot, Tuning
from generator.reader.document import read_text
from generator.reader.yaml_text import parse_yaml

HEADER = """\
# Written by `gen tune`; commit it. Builds follow it, and fit in the loads that it does not know.
# After a merge conflict keep either side: a line out of date can cost time, but never breaks a dependency.
"""
#: Names that no YAML version reads as anything but text.
_PLAIN = re.compile(r"(?!(y|n|yes|no|on|off|true|false|null)$)[a-z_][\w-]*", re.IGNORECASE)


def own_text(file: Path, tuning: Tuning) -> str:
    """The file's text, if writing a new tuning over it loses nothing else and leaves no second tuning behind."""
    text = read_text(file) if file.exists() else ""
    keys: set[str] = set()
    for document in parse_yaml(text, str(file), lambda *_: None):
        keys.update(document.data)
    others = sorted(keys - {"tuning"})
    if others:
        raise Refusal(f"{Place(str(file))}: `gen tune` rewrites this file; move `{others[0]}` to another one")
    if tuning.batches and not keys:
        raise Refusal(f"{Place(str(file))}: `gen tune` writes here, but `tuning` is in another file; move it here")
    return text


def tuning_text(tuning: Tuning) -> str:
    if not tuning.batches:
        return HEADER + "tuning:\n  batches: {}\n"
    lines = ["tuning:", "  batches:"]
    for name, batch in sorted(tuning.batches.items()):
        lines.append(f"    {_key(name)}:")
        lines.append(f"      layout: {batch.layout}")
        if batch.threads:
            lines.append(f"      threads: {batch.threads}")
        lines.append("      loads:")
        for load in sorted(batch.slots):
            lines.append(f"        {_key(load)}: {_line(batch.slots[load])}")
    return HEADER + "\n".join(lines) + "\n"


def _key(name: str) -> str:
    return name if _PLAIN.fullmatch(name) else json.dumps(name)


def _line(slot: Slot) -> str:
    """
    >>> _line(Slot(seconds=12.5, lane=2, start=340.0))
    '{seconds: 12.5, lane: 2, start: 340}'
    """
    given = []
    for key, value in slot._asdict().items():
        if value != Slot._field_defaults[key]:
            given.append(f"{key}: {value:.15g}")  # Fifteen digits show no noise of a float, and no `.0`.
    return "{" + ", ".join(given) + "}"
