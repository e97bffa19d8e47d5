"""Checks values written in the Databricks APIs' own terms, without importing the SDK.

`api_types.json` lists the fields of the SDK's types; `python -m generator.model.api` refreshes it.
"""

import dataclasses
import enum
import json
from functools import cache
from pathlib import Path
from typing import Any, get_args, get_origin, get_type_hints

from pydantic import BeforeValidator

from generator.diagnostics.codes import Code
from generator.diagnostics.problems import KeyPath, suggest
from generator.jobs.references import has_bundle_reference
from generator.model.settings import Invalid

TYPES_FILE = Path(__file__).with_name("api_types.json")
_BOOLEANS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}
_EXPECTED = {"bool": "true or false", "int": "a whole number", "float": "a number"}


@cache
def api_types() -> dict[str, Any]:
    """By name: an enum's values, or a class's fields. `T[]` is a list, `T{}` a map, and `T!` is required."""
    types: dict[str, Any] = json.loads(TYPES_FILE.read_bytes())
    return types


@dataclasses.dataclass(frozen=True)
class ApiType:
    """Validates a setting as one of the API's types, apart from the fields that the compiler supplies."""

    name: str
    supplied: tuple[str, ...]

    def __call__(self, value: Any) -> Any:
        faults = []
        for key in self.supplied:
            if isinstance(value, dict) and key in value:
                faults.append(Invalid(f"`{key}` is generated here and cannot be set", key, code=Code.INVALID_API_FIELD))
        typed = conform(value, self.name, faults, optional=self.supplied)
        if faults:
            faults[0].others = faults[1:]
            raise faults[0]
        return typed


def api(type_name: str, supplied: tuple[str, ...] = ()) -> BeforeValidator:
    return BeforeValidator(ApiType(type_name, supplied))


def conform(value: Any, kind: str, faults: list[Invalid], path: KeyPath = (), optional: tuple[str, ...] = ()) -> Any:
    """`value`, whose scalars are text, with the API's numbers and booleans. What does not fit is added to `faults`."""
    if kind == "Any":
        return value
    if path and has_bundle_reference(value):  # Its type is known only at deploy.
        return value
    definition = api_types().get(kind)
    if kind.endswith("[]"):
        if isinstance(value, list):
            return [conform(item, kind[:-2], faults, (*path, index)) for index, item in enumerate(value)]
        faults.append(_misfit(path, "must be a list"))
    elif kind.endswith("{}") or isinstance(definition, dict):
        if isinstance(value, dict):
            # A map is like a class that has just the fields that are given.
            fields = dict.fromkeys(value, kind[:-2]) if definition is None else definition
            return _conform_fields(value, fields, faults, path, optional)
        faults.append(_misfit(path, "must be a mapping of keys to values"))
    elif isinstance(value, dict | list | None):
        faults.append(_misfit(path, "must be a single value; put text that starts with a brace in quotes"))
    elif isinstance(definition, list):
        if value not in definition:
            faults.append(_misfit(path, f"cannot be `{value}`{suggest(str(value), definition)}"))
    else:
        try:
            return _scalar(value, kind)
        except (KeyError, ValueError):
            faults.append(_misfit(path, f"must be {_EXPECTED[kind]}, not `{value}`"))
    return value


def _scalar(value: Any, kind: str) -> Any:
    if kind == "bool":
        return _BOOLEANS[str(value).lower()]
    if kind == "int":
        return int(value)
    if kind == "float":
        return float(value)
    return value


def _misfit(path: KeyPath, what_is_wrong: str) -> Invalid:
    subject = f"`{path[-1]}`" if path and isinstance(path[-1], str) else "this"
    return Invalid(f"{subject} {what_is_wrong}", *path)


def _conform_fields(
    value: dict[str, Any], fields: dict[str, str], faults: list[Invalid], path: KeyPath, optional: tuple[str, ...]
) -> dict[str, Any]:
    unknown = [key for key in value if key not in fields]
    for key in unknown:
        faults.append(Invalid(f"unknown key `{key}`{suggest(key, fields)}", *path, key, code=Code.UNKNOWN_KEY))
    if not unknown:  # An unknown key may be the one that seems to be missing.
        for key, kind in fields.items():
            if kind.endswith("!") and value.get(key) is None and key not in optional:
                faults.append(Invalid(f"`{key}` is missing", *path, code=Code.MISSING_KEY))

    typed = {}
    for key, item in sorted(value.items()):
        if key in fields and item is not None:
            typed[key] = conform(item, fields[key].rstrip("!"), faults, (*path, key), _below(optional, key))
    return typed


def _below(keys: tuple[str, ...], key: str) -> tuple[str, ...]:
    """
    >>> _below(("task_key", "notebook_task.notebook_path"), "notebook_task")
    ('notebook_path',)
    """
    return tuple(dotted.partition(".")[2] for dotted in keys if dotted.startswith(f"{key}."))


def types_of_installed_sdk() -> dict[str, Any]:
    """All that a job's settings can hold, in the form of `api_types`."""
    from databricks.sdk.service.jobs import JobSettings

    types: dict[str, Any] = {}
    _describe(JobSettings, types)
    return types


def _describe(hint: Any, types: dict[str, Any]) -> str:
    """Our name for a type hint. The enums and classes that it leads to are added to `types`."""
    arguments = [argument for argument in get_args(hint) if argument is not type(None)]
    if arguments:  # an optional, a list or a map
        suffix = {list: "[]", dict: "{}"}.get(get_origin(hint), "")
        return _describe(arguments[-1], types) + suffix
    if hint in (str, int, float, bool):
        return str(hint.__name__)
    if not isinstance(hint, type):
        return "Any"
    name = hint.__name__
    if issubclass(hint, enum.Enum):
        types[name] = sorted(member.value for member in hint.__members__.values())
    elif not dataclasses.is_dataclass(hint):
        return "Any"
    elif name not in types:
        types[name] = {}  # Entered first, since a task can hold a task.
        hints = get_type_hints(hint)
        for field in dataclasses.fields(hint):
            required = "!" if field.default is dataclasses.MISSING else ""
            types[name][field.name] = _describe(hints[field.name], types) + required
    return name


if __name__ == "__main__":
    _lines = (f"{json.dumps(name)}: {json.dumps(kind)}" for name, kind in sorted(types_of_installed_sdk().items()))
    TYPES_FILE.write_text("{\n" + ",\n".join(_lines) + "\n}\n", encoding="utf-8", newline="\n")
