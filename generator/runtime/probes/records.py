"""The two stores of run records. A load only warns when one fails, so the probes use them directly."""

from __future__ import annotations

import shutil
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

from ..errors import RunError
from ..records import SUCCESS, Record, succeeded
from ..stores import DeltaStore, FileStore, Store
from .scratch import Scratch

_WRITERS = 4


def record_table(scratch: Scratch) -> None:
    _save_and_find(_table(scratch, "records"), scratch.schema)


def first_create(scratch: Scratch) -> None:
    """On the first night, all the loads of the first layer find that the records' table is missing."""
    store = _table(scratch, "raced")
    with ThreadPoolExecutor(_WRITERS) as threads:
        list(threads.map(store.save, [Record(scratch.schema) for _ in range(_WRITERS)]))
    kept = len(store.find(load=scratch.schema))
    if kept != _WRITERS:
        raise RunError(f"{kept} of {_WRITERS} records were kept")


def record_folder(location: str, load: str) -> None:
    """In the target's own store, which gives each load a folder."""
    folder = Path(location) / load
    made_on_the_way = [parent for parent in folder.parents if not parent.exists()]
    try:
        _save_and_find(FileStore(location), load)
    finally:
        shutil.rmtree(folder, ignore_errors=True)
        for parent in made_on_the_way:
            with suppress(OSError):  # A load may have put its own record there since.
                parent.rmdir()


def _table(scratch: Scratch, name: str) -> DeltaStore:
    return DeltaStore((scratch.catalog, scratch.schema, name), lambda: scratch.spark)


def _save_and_find(store: Store, load: str) -> None:
    """Twice, as a run does. In a folder, the second save is a rename over the first one's file."""
    record = Record(load)
    store.save(record)
    record.status = SUCCESS
    store.save(record)
    if not succeeded(store.find(load=load)):
        raise RunError(f"a record was saved to {store.location}, and cannot be read back")
