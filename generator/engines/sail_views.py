"""A session's temporary views. Sail ties one to its tables and views as they were when it was made.

So each is made again before it is next read, once anything that it could read has changed.
"""

from collections.abc import Callable, Collection
from contextlib import suppress
from dataclasses import dataclass


@dataclass(frozen=True)
class _Definition:
    view: str
    create: Callable[[], object]
    reads: Collection[str]  # The temporary views that its SQL names.


class SailViews:
    def __init__(self, existing: set[str]) -> None:
        """`existing` holds the names of the views that have not been dropped, and is kept up by the catalog."""
        self._existing = existing
        self._definitions: list[_Definition] = []
        self._stale: set[str] = set()

    def define(self, view: str, create: Callable[[], object], reads: Collection[str] = ()) -> None:
        create()
        self._definitions.append(_Definition(view.lower(), create, reads))
        self._stale.discard(view.lower())
        # A view that is written in SQL follows the views that it names, and so must be made after them.
        current = {each.view: each for each in self._definitions}
        replaced = [view.lower()]
        for name in replaced:
            for follower in current.values():
                if name in follower.reads and follower.view not in replaced:
                    replaced.append(follower.view)
                    self._definitions.append(follower)
                    self._stale.add(follower.view)

    def outdate(self) -> None:
        self._stale = set(self._existing)

    def refresh(self, name: str) -> None:
        """Brings a view up to date, if this is the name of one."""
        if name.lower() not in self._stale:
            return
        self._stale.clear()
        # Replaced definitions are made again too, since a DataFrame keeps to the one that it was built on.
        for definition in list(self._definitions):
            if definition.view in self._existing:
                with suppress(Exception):  # Its table may be gone, which matters only if it is read again.
                    definition.create()
