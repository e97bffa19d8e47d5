"""What all settings share: they are frozen, closed to unknown keys, and described by their docstrings."""

import ast
import inspect
import re
from itertools import pairwise
from typing import Annotated, Any, TypeVar

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    GetJsonSchemaHandler,
    WithJsonSchema,
    model_validator,
)
from pydantic.fields import FieldInfo
from pydantic_core import CoreSchema

from generator.diagnostics.problems import KeyPath

T = TypeVar("T")


class Settings(BaseModel):
    # Validators are built on first use, so that a build pays only for the kinds and settings it meets.
    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True, allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _blank_is_unset(cls, value: Any) -> Any:
        if isinstance(value, dict) and None in value.values():
            return {key: item for key, item in value.items() if item is not None or key not in cls.known_keys()}
        return {} if value is None else value

    @classmethod
    def known_keys(cls) -> dict[str, FieldInfo]:
        """The fields, by the keys that users write."""
        return {field.alias or name: field for name, field in cls.model_fields.items()}

    @classmethod
    def descriptions(cls) -> dict[str, str]:
        """The docstring below each field. Pydantic could read them, but would do so on every import."""
        found: dict[str, str] = {}
        for owner in (owner for owner in reversed(cls.__mro__) if issubclass(owner, Settings)):
            for first, second in pairwise(ast.parse(inspect.getsource(owner)).body[0].body):  # type: ignore[attr-defined]
                if isinstance(first, ast.AnnAssign) and isinstance(second, ast.Expr):
                    found[ast.unparse(first.target)] = inspect.cleandoc(ast.literal_eval(second.value))
        return {field.alias or name: found[name] for name, field in cls.model_fields.items() if name in found}

    @classmethod
    def __get_pydantic_json_schema__(cls, core_schema: CoreSchema, handler: GetJsonSchemaHandler) -> dict[str, Any]:
        schema = handler(core_schema)
        properties = handler.resolve_ref_schema(schema).get("properties", {})
        for key, description in cls.descriptions().items():
            properties.get(key, {})["description"] = description
        return schema


class Invalid(ValueError):
    """A validator's complaint about one key below the value that it checks, with any others found beside it."""

    def __init__(self, message: str, *path: str | int) -> None:
        super().__init__(message)
        self.path: KeyPath = path
        self.others: list[Invalid] = []


def exactly_one(settings: Settings, *names: str) -> None:
    given = [name for name in names if getattr(settings, name) is not None]
    if len(given) > 1:
        raise Invalid(f"`{given[0]}` and `{given[1]}` exclude each other; keep one", given[1])
    if not given:
        raise Invalid("needs one of " + ", ".join(f"`{name}`" for name in names))


def matching(pattern: str, expected: str) -> AfterValidator:
    compiled = re.compile(pattern)

    def check(text: str) -> str:
        if not compiled.fullmatch(text):
            raise ValueError(f"`{text}` is not {expected}")
        return text

    return AfterValidator(check)


_UNITS = {"s": 1, "m": 60, "h": 3600, "d": 86400}


def seconds(value: Any) -> Any:
    """
    >>> seconds("1h 30m"), seconds("90")
    (5400, '90')
    """
    if not isinstance(value, str) or value.isdecimal():
        return value
    if not re.fullmatch(r"(\d+(\.\d+)? ?[smhd] ?)+", value):
        raise ValueError(f"`{value}` is not a duration; write it like 90s, 15m, 2h or 1h30m")
    return round(sum(float(number) * _UNITS[unit] for number, unit in re.findall(r"([\d.]+) ?([smhd])", value)))


def as_list(value: Any) -> Any:
    return [value] if isinstance(value, str | dict) else value


#: Whole seconds, written with or without units.
Duration = Annotated[
    int, Field(ge=1, lt=2**31), BeforeValidator(seconds), WithJsonSchema({"type": ["string", "integer"]})
]
#: A list, whose brackets a single item may go without.
Many = Annotated[tuple[T, ...], BeforeValidator(as_list)]
Text = Annotated[str, Field(min_length=1)]
