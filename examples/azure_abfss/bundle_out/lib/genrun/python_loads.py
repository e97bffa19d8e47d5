"""Importing the user's file behind a `python` load."""

from __future__ import annotations

import sys
from collections.abc import Callable
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path
from typing import Any

from .errors import RunError


def import_load(lib: Path, path: str) -> Callable[..., Any]:
    spec = spec_from_file_location(f"genloads.{path.replace('/', '.')}", lib / "genloads" / f"{path}.py")
    assert spec and spec.loader
    # Dataclasses look their module up while it loads. Once it is gone again, its UDFs are pickled by value, as they
    # must be: the workers cannot import it.
    module = sys.modules[spec.name] = module_from_spec(spec)
    try:
        spec.loader.exec_module(module)
    finally:
        sys.modules.pop(spec.name, None)
    if not callable(load := getattr(module, "load", None)):
        raise RunError(f"{path}.py defines no `load(run)`")
    return load  # type: ignore[no-any-return]
