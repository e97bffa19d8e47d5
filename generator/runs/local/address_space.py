"""Keeps a run within `ulimit -v`, as shared machines set it.

Each thread reserves far more address space than it uses. When gRPC or the engine cannot start one, they wait for ever,
so a run must not get that far.
"""

import ctypes
import platform
import resource
import sys
from pathlib import Path

#: For the threads and buffers of its session.
_ROOM_FOR_A_NOTEBOOK = 192 * 2**20
_M_ARENA_MAX = -8  # From glibc's malloc.h.


def share_heaps() -> None:
    """Before the engine starts. Left alone, glibc reserves 64 MiB for each new thread, up to eight times the cores."""
    if _limit() is not None and platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).mallopt(_M_ARENA_MAX, 2)


def has_room(notebooks: int) -> bool:
    limit = _limit()
    if limit is None:
        return True
    pages_in_use = int(Path("/proc/self/statm").read_text().split()[0])
    return pages_in_use * resource.getpagesize() + notebooks * _ROOM_FOR_A_NOTEBOOK <= limit


def _limit() -> int | None:
    """In bytes. Only Linux enforces it."""
    limit, _ = resource.getrlimit(resource.RLIMIT_AS)
    if limit == resource.RLIM_INFINITY or sys.platform != "linux":
        return None
    return limit
