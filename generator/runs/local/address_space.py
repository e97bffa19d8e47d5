"""Keeps a run within `ulimit -v`, as shared machines set it.

Each thread reserves far more address space than it uses. When gRPC or the engine cannot start one, they wait for ever,
so a run must not get that far.
"""

import ctypes
import os
import platform
import resource
import sys
from pathlib import Path

from generator.diagnostics.problems import Refusal

NO_ROOM = "this process may take too little memory to run loads; raise its limit (`ulimit -v`)"
_ROOM_FOR_THE_ENGINE = 2**30
#: For the threads and buffers of its session.
_ROOM_FOR_A_NOTEBOOK = 192 * 2**20
_M_ARENA_MAX = -8  # From glibc's malloc.h.


def make_room_for_the_engine() -> None:
    if _limit() is None:
        return
    if not _is_free(_ROOM_FOR_THE_ENGINE):
        raise Refusal(f"gen: {NO_ROOM}")
    # Left alone, glibc reserves 64 MiB for each new thread, up to eight times the cores.
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).mallopt(_M_ARENA_MAX, 2)
    # The allocator of Arrow and Sail would reserve 1 GiB at a time.
    os.environ.setdefault("MIMALLOC_ARENA_RESERVE", "64MiB")


def has_room(notebooks: int) -> bool:
    return _is_free(notebooks * _ROOM_FOR_A_NOTEBOOK)


def _is_free(size: int) -> bool:
    limit = _limit()
    if limit is None:
        return True
    pages_in_use = int(Path("/proc/self/statm").read_text().split()[0])
    return pages_in_use * resource.getpagesize() + size <= limit


def _limit() -> int | None:
    """In bytes. Only Linux enforces it."""
    limit, _ = resource.getrlimit(resource.RLIMIT_AS)
    if limit == resource.RLIM_INFINITY or sys.platform != "linux":
        return None
    return limit
