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

from generator.diagnostics.problems import KeyPath, suggest
from generator.jobs.references import has_bundle_reference
from generator.model.settings import Invalid

TYPES_FILE = Path(__file__).with_name("api_types.json")
_BOOLEANS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}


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
        faults = [
            Invalid(f"`{key}` is generated here and cannot be set", key)
            for key in self.supplied
            if isinstance(value, dict) and key in value
        ]
        typed = conform(value, self.name, faults, optional=self.supplied)
        if faults:
            faults[0].others = faults[1:]
            raise faults[0]
        return typed


def api(type_name: str, supplied: tuple[str, ...] = ()) -> BeforeValidator:
    return BeforeValidator(ApiType(type_name, supplied))


def conform(value: Any, kind: str, faults: list[Invalid], path: KeyPath = (), optional: tuple[str, ...] = ()) -> Any:
    """`value`, whose scalars are text, with the API's numbers and booleans. What does not fit is added to `faults`."""
    name = f"`{path[-1]}`" if path and isinstance(path[-1], str) else "this"
    definition = api_types().get(kind)
    if path and has_bundle_reference(value):
        return value
    if kind.endswith("[]"):
        if isinstance(value, list):
            return [conform(item, kind[:-2], faults, (*path, index)) for index, item in enumerate(value)]
        faults.append(Invalid(f"{name} must be a list", *path))
    elif kind.endswith("{}") or isinstance(definition, dict):
        if isinstance(value, dict):
            fields = dict.fromkeys(value, kind[:-2]) if definition is None else definition
            return _conform_fields(value, fields, faults, path, optional)
        faults.append(Invalid(f"{name} must be a mapping of keys to values", *path))
    elif kind == "Any":
        return value
    elif isinstance(value, dict | list) or value is None:
        faults.append(Invalid(f"{name} must be a single value; put text that starts with a brace in quotes", *path))
    elif definition is not None:
        if value not in definition:
            faults.append(Invalid(f"{name} cannot be `{value}`{suggest(str(value), definition)}", *path))
    elif kind != "str":
        try:
            return _BOOLEANS[str(value).lower()] if kind == "bool" else {"int": int, "float": float}[kind](value)
        except (KeyError, ValueError):
            expected = {"bool": "true or false", "int": "a whole number", "float": "a number"}[kind]
            faults.append(Invalid(f"{name} must be {expected}, not `{value}`", *path))
    return value


def _conform_fields(
    value: dict[str, Any], fields: dict[str, str], faults: list[Invalid], path: KeyPath, optional: tuple[str, ...]
) -> dict[str, Any]:
    unknown = [key for key in value if key not in fields]
    faults += [Invalid(f"unknown key `{key}`{suggest(key, fields)}", *path, key) for key in unknown]
    if not unknown:
        missing = [key for key, kind in fields.items() if kind.endswith("!") and value.get(key) is None]
        faults += [Invalid(f"`{key}` is missing", *path) for key in missing if key not in optional]
    return {
        key: conform(item, fields[key].rstrip("!"), faults, (*path, key), _below(optional, key))
        for key, item in sorted(value.items())
        if key in fields and item is not None
    }


def _below(keys: tuple[str, ...], key: str) -> tuple[str, ...]:
    return tuple(dotted.partition(".")[2] for dotted in keys if dotted.startswith(f"{key}."))


def types_of_installed_sdk() -> dict[str, Any]:
    from databricks.sdk.service.jobs import JobSettings

    types: dict[str, Any] = {}

    def describe(hint: Any) -> str:
        if arguments := [argument for argument in get_args(hint) if argument is not type(None)]:
            return describe(arguments[-1]) + {list: "[]", dict: "{}"}.get(get_origin(hint), "")
        if hint in (str, int, float, bool):
            return str(hint.__name__)
        if isinstance(hint, enum.EnumType):
            types[hint.__name__] = sorted(member.value for member in hint.__members__.values())  # type: ignore[var-annotated]
        elif not (isinstance(hint, type) and dataclasses.is_dataclass(hint)):
            return "Any"
        elif hint.__name__ not in types:
            fields = types[hint.__name__] = {}
            hints = get_type_hints(hint)
            for field in dataclasses.fields(hint):
                fields[field.name] = describe(hints[field.name]) + "!" * (field.default is dataclasses.MISSING)
        return str(hint.__name__)

    describe(JobSettings)
    return types


if __name__ == "__main__":
    _lines = (f"{json.dumps(name)}: {json.dumps(kind)}" for name, kind in sorted(types_of_installed_sdk().items()))
    TYPES_FILE.write_text("{\n" + ",\n".join(_lines) + "\n}\n", encoding="utf-8", newline="\n")
