"""Cuts a row of loads that is too long for one job."""

from collections import deque
from collections.abc import Callable, Sequence
from typing import TypeVar
from zlib import crc32

T = TypeVar("T")


def cut(row: Sequence[T], longest: int, cost: Callable[[int], float], shortest: int = 1) -> list[Sequence[T]]:
    """The fewest parts, and among those the cheapest; `cost(i)` is the price of a cut before `row[i]`.

    >>> cut("abcdefg", 3, lambda i: i not in (2, 4))
    ['ab', 'cd', 'efg']
    """
    if len(row) <= longest:
        return [row]
    start_of = _best_starts(len(row), shortest, longest, cost)
    parts = []
    end = len(row)
    while end:
        parts.append(row[start_of[end] : end])
        end = start_of[end]
    return parts[::-1]


def _best_starts(length: int, shortest: int, longest: int, cost: Callable[[int], float]) -> dict[int, int]:
    """For each place where a part can end, where that part starts in the best way to get there."""
    best = {0: (0, 0.0)}  # by the end of a part: the number of parts so far, and their price
    start_of = {}
    # The starts that a part ending here may have, best first. As a sliding minimum, it keeps the time linear.
    starts: deque[int] = deque()
    for end in range(1, length + 1):
        newest = end - shortest
        if newest in best:
            while starts and best[starts[-1]] > best[newest]:
                starts.pop()
            starts.append(newest)
        while starts and starts[0] < end - longest:
            starts.popleft()
        if not starts:
            continue
        start_of[end] = starts[0]
        parts, price = best[starts[0]]
        if end < length:  # The end of the row is no cut.
            price += cost(end)
        best[end] = (parts + 1, price)
    return start_of


def anchor(name: str) -> float:
    """A price in [0, 1) that depends on the name alone, so that a cut stays put while loads come and go around it."""
    # Python's own `hash` of a text differs from one process to the next.
    return crc32(name.encode()) / 2**32
