"""The run records of a local warehouse, from whichever stores its runs used."""

from contextlib import ExitStack
from functools import cache, partial
from typing import Any

from generator.diagnostics.problems import Refusal
from generator.engines.engine import open_engine
from generator.engines.folder import WarehouseFolder
from generator.runs.local.notes import RunNotes
from generator.runtime import parameters as names
from generator.runtime.errors import headline
from generator.runtime.records import Record, attempts
from generator.runtime.settings import Namespace
from generator.runtime.stores import open_store


def read_records(warehouse: WarehouseFolder, engine: str | None = None, **wanted: str) -> list[Record]:
    """One record an attempt, oldest first. An engine is started only if a store is a table."""
    places = {
        (Namespace(given.get(names.CATALOG, ""), given.get(names.SCHEMA_PREFIX, "")), given.get(name, ""))
        for given in (note.parameters for note in RunNotes(warehouse).all())
        for name in (names.RUN_RECORDS, names.RUN_RECORDS_FALLBACK)
    }
    saved: list[Record] = []
    with ExitStack() as stack:

        @cache
        def session(catalog: str) -> Any:
            return stack.enter_context(stack.enter_context(open_engine(warehouse, engine)).session(catalog))

        for namespace, location in places:
            if store := open_store(location, namespace, partial(session, namespace.catalog)):
                try:
                    saved += store.find(**wanted)
                except Refusal:
                    raise
                except Exception as error:
                    raise Refusal(f"the run records in {store.location} cannot be read: {headline(error)}") from None
    return attempts(saved)
