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
    keys = {key for document in parse_yaml(text, str(file), lambda *_: None) for key in document.data}
    if others := sorted(keys - {"tuning"}):
        raise Refusal(f"{Place(str(file))}: `gen tune` rewrites this file; move `{others[0]}` to another one")
    if tuning.batches and not keys:
        raise Refusal(f"{Place(str(file))}: `gen tune` writes here, but `tuning` is in another file; move it here")
    return text


def tuning_text(tuning: Tuning) -> str:
    lines = ["tuning:", "  batches:" + ("" if tuning.batches else " {}")]
    for name, batch in sorted(tuning.batches.items()):
        lines += [f"    {_key(name)}:", f"      layout: {batch.layout}"]
        lines += [f"      threads: {batch.threads}"] if batch.threads else []
        lines += [
            "      loads:",
            *(f"        {_key(load)}: {_line(batch.slots[load])}" for load in sorted(batch.slots)),
        ]
    return HEADER + "\n".join(lines) + "\n"


def _key(name: str) -> str:
    return name if _PLAIN.fullmatch(name) else json.dumps(name)


def _line(slot: Slot) -> str:
    """
    >>> _line(Slot(seconds=12.5, lane=2, start=340.0))
    '{seconds: 12.5, lane: 2, start: 340}'
    """
    given = {key: value for key, value in slot._asdict().items() if value != Slot._field_defaults[key]}
    return "{" + ", ".join(f"{key}: {value:.15g}" for key, value in given.items()) + "}"
