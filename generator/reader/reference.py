"""The settings reference, from the model."""

import inspect
import json
import re
from collections.abc import Iterator
from typing import Annotated, Any, Literal, get_args, get_origin

from pydantic import BeforeValidator
from pydantic.fields import FieldInfo

from generator.loads import KINDS, kind_named
from generator.loads.common.kind import NotebookKind, TableKind
from generator.model.api import ApiType
from generator.model.load import Load
from generator.model.project import Project
from generator.model.settings import Settings, seconds

_HEAD = """\
# Settings

<!-- Generated from the model: gen schema --markdown > docs/settings.md -->

Every key that a metadata file can hold. Beside the keys of [Project](#project), a file can have `loads`, which maps
each load's name to the settings of [every load](#every-load) and of its kind:
{kinds}.

A list of one item can go without its brackets. A duration is a number of seconds, or text such as `90s`, `15m` or
`1h30m`. An API type is written in the fields of the Databricks Jobs API.
"""
#: What load kinds share, and so is listed once.
_SHARED: dict[type[Settings], str] = {Load: "Every load", NotebookKind: "Notebook loads", TableKind: "Table loads"}
_WORDS = {str: "text", int: "whole number", float: "number", bool: "true or false", Any: "settings"}


def reference_text() -> str:
    titles = {Project: "Project"} | _SHARED | {kind_named(key): f"Kind `{key}`" for key in KINDS}
    sections = [_HEAD.format(kinds=", ".join(f"[`{key}`](#kind-{key})" for key in KINDS))]
    models = list(titles)
    for model in models:  # which grows, as settings name further models
        sections.append("\n".join(_section(model, titles)) + "\n")
        models += list(titles)[len(models) :]
    return "\n".join(sections)


def _section(model: type[Settings], titles: dict[Any, str]) -> Iterator[str]:
    bases = [base for base in _SHARED if issubclass(model, base) and base is not model]
    also = f"Also takes the settings of {', '.join(_link(titles[base]).lower() for base in bases)}." if bases else ""
    yield f"## {titles[model]}\n"
    if about := f"{' '.join(inspect.cleandoc(model.__doc__ or '').split())} {also}".strip():
        yield f"{about}\n"
    yield "| Key | Value | Meaning |\n|---|---|---|"
    descriptions = model.descriptions()
    for key, field in model.known_keys().items():
        if not any(key in base.known_keys() for base in bases) and (model, key) != (Load, "name"):
            value = _value(field.annotation, field.metadata, titles)
            meaning = " ".join(descriptions[key].split()) + _default(field, descriptions[key])
            yield "| " + " | ".join(cell.replace("|", r"\|") for cell in (f"`{key}`", value, meaning)) + " |"


def _default(field: FieldInfo, description: str) -> str:
    if "default" in description.lower():
        return ""
    if field.is_required():
        return " Required."
    stated = isinstance(field.default, str | int | float) and field.default != ""
    return f" Default: `{json.dumps(field.default).strip(chr(34))}`." if stated else ""


def _value(annotation: Any, metadata: Any, titles: dict[Any, str]) -> str:
    for function in (item.func for item in metadata if isinstance(item, BeforeValidator)):
        if isinstance(function, ApiType):
            return f"API type `{function.name}`"
        if function is seconds:
            return "duration"
    origin, arguments = get_origin(annotation), get_args(annotation)
    if origin is Annotated:
        return _value(arguments[0], arguments[1:], titles)
    if origin is Literal:
        return ", ".join(f"`{word}`" for word in arguments)
    parts = [_value(argument, (), titles) for argument in arguments if argument not in (type(None), ...)]
    if origin is tuple:
        return f"list of {parts[0]}"
    if origin is dict:
        return f"{'names' if parts[0] == 'text' else parts[0]} to {parts[1]}"
    if parts:
        return " or ".join(parts)
    if annotation in _WORDS:
        return _WORDS[annotation]
    return _link(titles.setdefault(annotation, re.sub(r"(?<=[a-z])(?=[A-Z])", " ", annotation.__name__).capitalize()))


def _link(title: str) -> str:
    return f"[{title}](#{title.lower().replace(' ', '-')})"
