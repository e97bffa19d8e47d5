"""Executes a bundle's notebooks in this process, each with its own `spark`, `dbutils` and output."""

import importlib
import json
import os
import re
import sys
import threading
import traceback
from collections.abc import Iterator, Mapping, MutableMapping
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from dataclasses import dataclass
from pathlib import Path
from types import SimpleNamespace
from typing import Any, TextIO, cast

from generator.bundle.notebooks import NOTEBOOKS
from generator.model.files import LIB
from generator.runs.flow import FAILED, SKIPPED, SUCCESS, Task
from generator.runtime import records
from generator.runtime.errors import describe
from generator.runtime.journal import NOTEBOOK, SETUP

_thread = threading.local()


@dataclass(frozen=True)
class Outcome:
    state: str
    stage: str | None = None
    error: str | None = None
    warnings: tuple[str, ...] = ()


def notebook_file(task: Task, out: Path) -> Path | None:
    """The generated notebook that a task runs, whether it is deployed from the bundle or from Git."""
    path = task.get("notebook_task", {}).get("notebook_path", "")
    match = re.fullmatch(rf"(?!/)(?:.*/)?({NOTEBOOKS}/[^/]+/{re.escape(task['task_key'])})(?:\.py)?", path)
    return file if match and (file := out / f"{match[1]}.py").is_file() else None


def run_notebook(file: Path, spark: Any, dbutils: Any, log_file: Path) -> Outcome:
    scope: dict[str, Any] = {"__name__": "__main__", "spark": spark, "dbutils": dbutils}
    log_file.parent.mkdir(parents=True, exist_ok=True)
    with log_file.open("a+", encoding="utf-8", errors="replace", buffering=1) as log:
        start, failure, _thread.log = log.tell(), None, log
        try:
            exec(compile(file.read_bytes(), str(file), "exec", dont_inherit=True), scope)
        except BaseException as error:
            failure = error
            traceback.print_exc(file=log)
        finally:
            del _thread.log
        log.seek(start)
        warnings = tuple(re.findall(rf"^{re.escape(file.stem)}: warning: (.*)", log.read(), re.MULTILINE))
    record = getattr(scope.get("run"), "record", None)
    if failure is not None:
        return Outcome(FAILED, record.failed_stage or NOTEBOOK if record else SETUP, describe(failure), warnings)
    return Outcome(SKIPPED if record and record.status == records.SKIPPED else SUCCESS, warnings=warnings)


def local_dbutils(task_key: str, parameters: Mapping[str, str], values: MutableMapping[str, str]) -> Any:
    """The parts of `dbutils` that mean something here. Task values are kept among the job run's dynamic `values`."""

    def widget(name: str) -> str:
        if name not in parameters:
            raise LookupError(f"the job has no parameter `{name}`")
        return parameters[name]

    def set_value(key: str, value: object) -> None:
        values[f"json.{task_key}.{key}"] = text = json.dumps(value)
        values[f"tasks.{task_key}.values.{key}"] = value if isinstance(value, str) else text

    def get_value(taskKey: str, key: str, default: object = None, debugValue: object = None) -> Any:
        text = values.get(f"json.{taskKey}.{key}")
        if text is None and default is None:
            raise ValueError(f"the task `{taskKey}` has set no value `{key}`")
        return default if text is None else json.loads(text)

    def secret(scope: str, key: str) -> str:
        variable = re.sub(r"\W", "_", f"GEN_SECRET_{scope}_{key}").upper()
        if variable not in os.environ:
            raise LookupError(f"a local run takes the secret {scope}/{key} from the environment; set {variable}")
        return os.environ[variable]

    return SimpleNamespace(
        widgets=SimpleNamespace(get=widget, getAll=lambda: dict(parameters)),
        jobs=SimpleNamespace(taskValues=SimpleNamespace(set=set_value, get=get_value)),
        secrets=SimpleNamespace(get=secret),
    )


class _ByThread:
    """Standard output or error, which on a notebook's thread is that notebook's log."""

    def __init__(self, stream: TextIO) -> None:
        self.stream = stream

    def __getattr__(self, name: str) -> Any:
        return getattr(getattr(_thread, "log", self.stream), name)


@contextmanager
def hosting(out: Path) -> Iterator[None]:
    """Readies this process for one bundle's notebooks, and afterwards forgets what they imported from it."""
    path, bytecode = list(sys.path), sys.dont_write_bytecode
    sys.dont_write_bytecode = True  # A cache folder in the bundle would count as a hand edit.
    importlib.invalidate_caches()
    try:
        with redirect_stdout(cast(TextIO, _ByThread(sys.stdout))), redirect_stderr(cast(TextIO, _ByThread(sys.stderr))):
            yield
    finally:
        bundled = {entry.stem for entry in (out / LIB).glob("*")}
        for name in [name for name in sys.modules if name.partition(".")[0] in bundled]:
            module = vars(sys.modules[name])
            if str(module.get("__file__") or out).startswith(str(out)):
                del sys.modules[name]
        sys.path[:], sys.dont_write_bytecode = path, bytecode
