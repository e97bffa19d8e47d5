"""Reads each text of SQL once: for all who ask during a build, and through the cache for later builds."""

import gc
import hashlib
import json
import os
import signal
import sys
from collections.abc import Iterable
from functools import cache as memoized
from importlib.metadata import version
from importlib.resources import files
from typing import Any, NamedTuple

from generator.diagnostics.codes import Code
from generator.sql import cache
from generator.sql.blanks import Edit
from generator.sql.lexer import BadSql
from generator.sql.outline import Name, Outline, Parameter
from generator.sql.statements import read_statements

#: A process takes about as long to start as this much SQL takes to read.
_CHARACTERS_FOR_A_PROCESS = 1_000_000
#: Each takes some 50 MiB.
_MAX_PROCESSES = 4


class Request(NamedTuple):
    """The arguments of `read_statements`."""

    text: str
    infer: bool = True
    functions: tuple[str, ...] = ()


class SqlReader:
    """One for each build."""

    def __init__(self) -> None:
        self._results: dict[Request, list[Outline] | BadSql] = {}

    def read(self, request: Request) -> list[Outline] | BadSql:
        if request not in self._results:  # A text that was not announced is short, such as an expression.
            self._results[request] = _decoded(_read(request))
        return self._results[request]

    def read_ahead(self, requests: Iterable[Request]) -> None:
        """Takes what it can from the cache, and shares the rest out among the processor's cores."""
        wanted = {_key(request): request for request in requests}
        if not wanted:
            return
        entries = cache.look_up(wanted)
        missing = [key for key in wanted if key not in entries]
        if missing:
            fresh = dict(zip(missing, _read_all([wanted[key] for key in missing]), strict=True))
            cache.store(fresh)
            entries |= fresh
        for key, request in wanted.items():
            self._results[request] = _decoded(entries[key])


def _read_all(requests: list[Request]) -> list[bytes]:
    worthwhile = sum(len(request.text) for request in requests) // _CHARACTERS_FOR_A_PROCESS
    processes = min(_cores(), worthwhile, len(requests), _MAX_PROCESSES)
    if processes > 1:
        from concurrent.futures.process import BrokenProcessPool, ProcessPoolExecutor
        from multiprocessing import get_context

        try:
            # A fork would copy the locks of other threads, such as an engine's.
            with ProcessPoolExecutor(processes, get_context("spawn"), _start_worker) as pool:
                return list(pool.map(_read, requests, chunksize=25))
        except (BrokenProcessPool, OSError, RuntimeError):  # Some sandboxes and limits allow no processes.
            pass
    return list(map(_read, requests))


def _cores() -> int:
    if hasattr(os, "sched_getaffinity"):  # A container may be given fewer than the machine has.
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def _start_worker() -> None:
    # Ctrl-C reaches every process, and only the first should answer it.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    gc.disable()  # `_read` collects after each text.


def _read(request: Request) -> bytes:
    """As JSON. A fresh result goes through it too, so that it cannot differ from a cached one."""
    try:
        result: Any = read_statements(*request)
    except BadSql as fault:
        result = {"message": str(fault), "offset": fault.offset, "code": fault.code, "beyond_us": fault.beyond_us}
    # The parser's tree is full of cycles. Freeing it at once keeps memory small, and saves a fifth of the time.
    gc.collect(0)
    return json.dumps(result, separators=(",", ":")).encode()


def _decoded(entry: bytes) -> list[Outline] | BadSql:
    result = json.loads(entry)
    if isinstance(result, dict):
        return BadSql(result["message"], result["offset"], Code(result["code"]), beyond_us=result["beyond_us"])
    outlines = []
    for start, end, opening, kind, names, parameters, quotes, calls, unchecked in result:
        names = tuple(Name(tuple(parts), *rest) for parts, *rest in names)
        parameters, quotes = tuple(map(Parameter._make, parameters)), tuple(map(Edit._make, quotes))
        outlines.append(Outline(start, end, opening, kind, names, parameters, quotes, tuple(calls), unchecked))
    return outlines


def _key(request: Request) -> bytes:
    digest = hashlib.blake2b(f"{request.infer} {request.functions}\n".encode(), digest_size=20, key=_versions())
    digest.update(request.text.encode(errors="surrogatepass"))
    return digest.digest()


@memoized
def _versions() -> bytes:
    """All else that a result depends on. Our own code counts by its text, since not every change gets a number."""
    digest = hashlib.blake2b(f"{sys.version} {version('sqlglot')}".encode())
    ours = [*files("generator.sql").iterdir(), files("generator.runtime") / "sql.py"]
    for file in sorted(ours, key=str):
        if file.name.endswith(".py"):
            digest.update(file.read_bytes())
    return digest.digest()
