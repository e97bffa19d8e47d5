"""The parts of Databricks' `dbutils` that mean something on this machine."""

import json
import os
import re
from collections.abc import Mapping
from types import SimpleNamespace
from typing import Any

#: What the tasks of one run of a job have set, by task and key. As on Databricks, a value is kept as JSON.
TaskValues = dict[tuple[str, str], str]


def local_dbutils(task_key: str, parameters: Mapping[str, str], task_values: TaskValues) -> Any:
    def widget(name: str) -> str:
        if name not in parameters:
            raise LookupError(f"the job has no parameter `{name}`")
        return parameters[name]

    def set_value(key: str, value: object) -> None:
        task_values[task_key, key] = json.dumps(value)

    # Notebooks pass these by name, so the names are Databricks' own.
    def get_value(taskKey: str, key: str, default: object = None, debugValue: object = None) -> Any:
        if (taskKey, key) in task_values:
            return json.loads(task_values[taskKey, key])
        if default is None:
            raise ValueError(f"the task `{taskKey}` has set no value `{key}`")
        return default

    return SimpleNamespace(
        widgets=SimpleNamespace(get=widget, getAll=lambda: dict(parameters)),
        jobs=SimpleNamespace(taskValues=SimpleNamespace(set=set_value, get=get_value)),
        secrets=SimpleNamespace(get=_secret),
    )


def _secret(scope: str, key: str) -> str:
    variable = re.sub(r"\W", "_", f"GEN_SECRET_{scope}_{key}").upper()
    if variable not in os.environ:
        raise LookupError(f"a local run takes the secret {scope}/{key} from the environment; set {variable}")
    return os.environ[variable]
