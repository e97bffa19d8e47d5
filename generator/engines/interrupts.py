"""Stops a notebook that runs on another thread, for Ctrl-C or a timeout.

An exception that lands inside a library can leave one of its locks held for ever. So it is raised only in the
bundle's own code or before a statement, a running statement is cancelled by its engine, and saving a record is never
disturbed.
"""

import ctypes
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path
from traceback import walk_stack
from types import FrameType

_pending: dict[int, type[BaseException]] = {}


def interrupt(thread: int, error: type[BaseException]) -> None:
    _pending[thread] = error
    threading.Thread(target=_deliver, args=[thread], daemon=True).start()


def forget(thread: int) -> None:
    """For when the notebook has ended by itself."""
    _pending.pop(thread, None)


def raise_if_pending() -> None:
    thread = threading.get_ident()
    if thread in _pending and _notebook_stack(sys._getframe()) and (error := _pending.pop(thread, None)):
        raise error


def _deliver(thread: int) -> None:
    cancel_at = time.monotonic() + 1
    while thread in _pending:
        if stack := _notebook_stack(sys._current_frames().get(thread)):
            bundle = str(Path(stack[-1].f_code.co_filename).parents[2])
            if stack[0].f_code.co_filename.startswith(bundle) and (error := _pending.pop(thread, None)):
                ctypes.pythonapi.PyThreadState_SetAsyncExc(ctypes.c_ulong(thread), ctypes.py_object(error))
            elif time.monotonic() > cancel_at:
                cancel_at = time.monotonic() + 1
                with suppress(Exception):
                    stack[-1].f_globals["spark"].interruptAll()
        time.sleep(0.01)


def _notebook_stack(frame: FrameType | None) -> list[FrameType]:
    """The frames from this one down to the notebook's; none outside a notebook, or while its record is being kept."""
    stack = []
    for each, _ in walk_stack(frame) if frame else ():
        if each.f_globals.get("__name__") in ("genrun.journal", "genrun.block"):
            return []
        stack.append(each)
        if each.f_code.co_name == "<module>" and "dbutils" in each.f_globals:
            return stack
    return []
