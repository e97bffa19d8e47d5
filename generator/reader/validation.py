"""Plain data into settings, with pydantic's findings in our words and at their lines."""

import copy
from collections.abc import Iterator
from typing import Any, TypeVar, get_args

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from generator.diagnostics.codes import Code
from generator.diagnostics.problems import KeyPath, suggest
from generator.diagnostics.report import Report
from generator.model.alerts import Alerts
from generator.model.settings import Invalid, Settings

S = TypeVar("S", bound=Settings)

_EXPECTED = {
    "bool": "true or false",
    "dict": "a mapping of keys to values",
    "model": "a mapping of keys to values",
    "float": "a number",
    "finite": "a number",
    "int": "a whole number",
    "string": "text",
    "tuple": "a list",
}


def validated(model: type[S], data: Any, report: Report, *path: str | int) -> S | None:
    """The settings at `path`. Faulty values are reported and left out, so that later checks can find more."""
    reported = False
    while True:
        try:
            return model.model_validate(data)
        except ValidationError as error:
            faults = [fault for details in error.errors() for fault in _explained(model, details)]
        if not reported:
            misspelt = {
                where[:-1]
                for where, message in faults
                if "did you mean" in message and message.startswith("unknown key")
            }
            for where, message in faults:
                if not (message.endswith("is missing") and where[:-1] in misspelt):
                    report.at(report.place(*path, *where), Code.INVALID_VALUE, message)
                # Above the third level are whole loads and batches, which have mistakes of their own to tell.
                report.pruned.update((*path, *where)[:length] for length in range(3, len(path) + len(where)))
            data, reported = copy.deepcopy(data), True
        # From the end, so that removing a list's item does not renumber the next one to go.
        removed = [_remove(data, where, report) for where in reversed(dict.fromkeys(where for where, _ in faults))]
        if not all(removed):
            return None


def _explained(model: type[Settings], details: ErrorDetails) -> Iterator[tuple[KeyPath, str]]:
    where = tuple(step for step in details["loc"] if step != "[key]")
    key = next((step for step in reversed(where) if isinstance(step, str)), None)
    subject, kind, given = f"`{key}`" if key else "this", details["type"], details["input"]
    cause = details.get("ctx", {}).get("error")
    if isinstance(cause, Invalid):
        yield from (((*where, *fault.path), str(fault)) for fault in (cause, *cause.others))
    elif cause:
        yield where, str(cause)
    elif kind == "extra_forbidden" and where[0] == "defaults" and key in Alerts.model_fields:
        yield (
            where,
            f"{subject} is not inherited, or one failure would send many alerts; set it on a workflow, batch or load",
        )
    elif kind == "extra_forbidden":
        yield where, f"unknown key {subject}{suggest(str(key), _keys_at(model, where[:-1]) - {'name'})}"
    elif kind == "missing":
        yield where, f"{subject} is missing"
    elif kind == "literal_error":
        choices = details["ctx"]["expected"].replace(" or ", ", ").replace("'", "").split(", ")
        yield where, f"{subject} cannot be {_shown(given)}{suggest(str(given), choices)}"
    elif kind in ("too_short", "string_too_short"):
        yield where, f"{subject} must not be empty"
    elif kind == "string_type" and given is None:
        yield where, f'{subject} has no value; write "" for empty text'
    elif kind.partition("_")[0] in _EXPECTED and "too" not in kind:
        advice = "; put text that starts with a brace or bracket in quotes" if kind == "string_type" else ""
        yield where, f"{subject} must be {_EXPECTED[kind.partition('_')[0]]}, not {_shown(given)}{advice}"
    else:
        yield (
            where,
            f"{subject} should {details['msg'].partition(' should ')[2] or details['msg']}".replace(
                " after validation", ""
            ),
        )


def _shown(value: Any) -> str:
    return {dict: "a mapping", list: "a list", type(None): "empty"}.get(type(value), f"`{str(value)[:60]}`")


def _keys_at(annotation: Any, path: KeyPath) -> set[str]:
    if isinstance(annotation, type) and issubclass(annotation, Settings):
        fields = annotation.known_keys()
        if not path:
            return set(fields)
        # A step that is no field is a position in a list, or a name in a mapping.
        field = fields.get(str(path[0]))
        return (field and _keys_at(field.annotation, path[1:])) or _keys_at(annotation, path[1:])
    named = getattr(annotation, "__origin__", None) in (dict, tuple)
    return {key for argument in get_args(annotation) for key in _keys_at(argument, path[1:] if named else path)}


def _remove(data: Any, path: KeyPath, report: Report) -> bool:
    """Removes the value at `path`, or the nearest one around it. False if that is the whole."""
    holder, key, depth = None, None, 0
    for step in path:
        if (isinstance(data, dict) and step in data) or (
            isinstance(data, list) and isinstance(step, int) and step < len(data)
        ):
            holder, key, data, depth = data, step, data[step], depth + 1  # type: ignore[index]
        elif step != 0:
            break
    if holder is None:
        return False
    if depth == 2 and path[0] in ("compute", "batches", "targets", "parameters", "variables", "constants"):
        report.refused.add(str(key).lower())
    del holder[key]  # type: ignore[arg-type]
    return True
