"""The notebooks, and the runtime that they import."""

import re
from importlib.resources import files

from generator.analyze.extras import RUNTIME
from generator.analyze.warehouse import CheckedLoad, Warehouse
from generator.loads.common.kind import NotebookKind
from generator.model.files import LIB
from generator.model.load import Load
from generator.runtime import parameters

NOTEBOOKS = "notebooks"


def notebook_path(load: Load) -> str:
    return f"{NOTEBOOKS}/{load.batch}/{load.name}.py"


def notebook_files(warehouse: Warehouse) -> dict[str, bytes]:
    rendered: dict[str, bytes] = {}
    for load in warehouse.loads.values():
        rendered |= load.program.files
        if isinstance(load.settings, NotebookKind):
            rendered[notebook_path(load.settings)] = _notebook(load, load.settings, warehouse).encode()
    runtime = [file for file in files("generator.runtime").iterdir() if file.name.endswith(".py")]
    # Read as text, so that a checkout with CRLF gives the same bundle.
    return rendered | {f"{LIB}/{RUNTIME}/{file.name}": file.read_text(encoding="utf-8").encode() for file in runtime}


def _notebook(load: CheckedLoad, settings: NotebookKind, warehouse: Warehouse) -> str:
    return warehouse.metadata.templates.render(
        "notebook.py.j2",
        load=settings,
        source=re.sub(r"[^\w ./-]", "?", warehouse.metadata.sources[settings.name]),
        lib=parameters.LIB,
        settings={
            "batch": settings.batch,
            "table": str(load.table),
            "parameters": sorted(load.parameters),
            "constants": dict(sorted(settings.constants.items())),
        },
        backfill=warehouse.project.of_load(settings, "backfill") is not False,
        expectations=load.expectations,
        body=load.program.body,
    )
