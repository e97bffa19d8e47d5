"""Cuts a row of loads that is too long for one job."""

from collections import deque
from collections.abc import Callable, Sequence
from itertools import pairwise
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
    best = {0: (0, 0.0)}  # by the end of a part: the number of parts so far, and their price
    start_of = {}
    starts: deque[int] = deque()  # where a part that ends here may start, best first
    for end in range(1, len(row) + 1):
        if (start := end - shortest) in best:
            while starts and best[starts[-1]] > best[start]:
                starts.pop()
            starts.append(start)
        while starts and starts[0] < end - longest:
            starts.popleft()
        if starts:
            start_of[end] = starts[0]
            parts, price = best[starts[0]]
            best[end] = (parts + 1, price + (cost(end) if end < len(row) else 0))
    ends = [len(row)]
    while ends[-1]:
        ends.append(start_of[ends[-1]])
    return [row[start:end] for start, end in pairwise(reversed(ends))]


def anchor(name: str) -> float:
    """A price in [0, 1) that depends on the name alone, so that a cut stays put while loads come and go around it."""
    return crc32(name.encode()) / 2**32
