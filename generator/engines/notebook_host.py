"""Lets one process stand in for the many in which Databricks runs notebooks: each gets its own globals and output."""

import importlib
import sys
import threading
import traceback
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from pathlib import Path
from typing import Any, NamedTuple, TextIO, cast

from generator.model.files import LIB

_thread = threading.local()


class ExecutedNotebook(NamedTuple):
    #: Its globals, as it left them.
    scope: dict[str, Any]
    failure: BaseException | None
    output: str


def execute_notebook(file: Path, spark: Any, dbutils: Any, log_file: Path) -> ExecutedNotebook:
    """On this thread, inside `hosting`. What it prints is added to the log."""
    scope: dict[str, Any] = {"__name__": "__main__", "spark": spark, "dbutils": dbutils}
    failure = None
    log_file.parent.mkdir(parents=True, exist_ok=True)
    with log_file.open("a+", encoding="utf-8", errors="replace", buffering=1) as log:
        after_earlier_attempts = log.tell()
        _thread.log = log
        try:
            exec(compile(file.read_bytes(), str(file), "exec", dont_inherit=True), scope)
        except BaseException as error:
            failure = error
            traceback.print_exc(file=log)
        finally:
            del _thread.log
        log.seek(after_earlier_attempts)
        return ExecutedNotebook(scope, failure, log.read())


@contextmanager
def hosting(bundle: Path) -> Iterator[None]:
    """Readies this process for one bundle's notebooks, and afterwards forgets what they imported from it."""
    path, bytecode = list(sys.path), sys.dont_write_bytecode
    # Python takes cached bytecode for fresh if its source has the same size and was written in the same second.
    sys.dont_write_bytecode = True
    importlib.invalidate_caches()
    try:
        with redirect_stdout(cast(TextIO, _ByThread(sys.stdout))), redirect_stderr(cast(TextIO, _ByThread(sys.stderr))):
            yield
    finally:
        _forget_modules(bundle)
        sys.path[:] = path
        sys.dont_write_bytecode = bytecode


def _forget_modules(bundle: Path) -> None:
    packages = {entry.stem for entry in (bundle / LIB).glob("*")}
    for name in list(sys.modules):
        if name.partition(".")[0] not in packages:
            continue
        # A package without `__init__.py` has no file. One that was imported from elsewhere before stays.
        file = vars(sys.modules[name]).get("__file__")
        if not file or Path(file).is_relative_to(bundle):
            del sys.modules[name]


class _ByThread:
    """Standard output or error, which on a notebook's thread is that notebook's log."""

    def __init__(self, stream: TextIO) -> None:
        self.stream = stream

    def __getattr__(self, name: str) -> Any:
        return getattr(getattr(_thread, "log", self.stream), name)
