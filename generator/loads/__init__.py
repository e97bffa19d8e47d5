"""One module a load kind: it turns a load's settings into a program.

A module's name is the kind's key in the metadata, and its `KIND` is the class. Kinds live here and in the packages
`stage`, `vault` and `star`. What they share is in `common`, or in a module whose name starts with `_`.
"""

from functools import cache
from importlib import import_module
from pkgutil import iter_modules
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from generator.loads.common.kind import Kind

_FAMILIES = ("stage", "vault", "star")


def _find_kinds() -> dict[str, str]:
    """Each kind's module. None is imported, so that a build pays only for the kinds that it meets."""
    packages = {__name__: list(__path__)}
    for family in _FAMILIES:
        packages[f"{__name__}.{family}"] = [f"{folder}/{family}" for folder in __path__]
    modules = {}
    for package, folders in packages.items():
        for module in iter_modules(folders):
            if not module.ispkg and not module.name.startswith("_"):
                modules[module.name] = f"{package}.{module.name}"
    return modules


_MODULES = _find_kinds()
KINDS = tuple(sorted(_MODULES))


@cache
def kind_named(key: str) -> "type[Kind]":
    kind: type[Kind] = import_module(_MODULES[key]).KIND
    return kind
