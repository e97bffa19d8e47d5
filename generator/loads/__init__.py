"""One module a load kind: what it reads, writes and checks.

A module's name is the kind's key in the metadata, and its `KIND` is the class. Shared code lives in sub-packages.
"""

from functools import cache
from importlib import import_module
from pkgutil import iter_modules
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from generator.loads.common.kind import Kind

KINDS = tuple(sorted(module.name for module in iter_modules(__path__) if not module.ispkg))


@cache
def kind_named(key: str) -> "type[Kind]":
    kind: type[Kind] = import_module(f"{__name__}.{key}").KIND
    return kind
