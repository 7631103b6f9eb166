"""Names for the kinds of array that Kingpost passes around, and some operations on rows."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
"""Of a type that depends on the data, or of records."""
Floats = NDArray[np.float64]
Singles = NDArray[np.float32]
Integers = NDArray[np.int64]
Flags = NDArray[np.bool_]
Codes = NDArray[np.uint8]

BLOCK = 1 << 16
"""Rows whose intermediate results stay in the processor's cache."""


def blocks(rows: int, size: int = BLOCK) -> list[slice]:
    """Consecutive slices that cover so many rows."""
    return [slice(first, first + size) for first in range(0, rows, size)]


def at_most(count: int, rows: Integers, rng: np.random.Generator) -> Integers:
    """All the rows or, if they are more than `count`, a sorted random sample of so many."""
    return rows if len(rows) <= count else np.sort(rng.choice(rows, count, replace=False))


def runs(flags: Flags) -> tuple[Integers, Integers]:
    """The first row of each run of True, and the row after its last."""
    edges = np.flatnonzero(np.diff(flags, prepend=False, append=False))
    return edges[::2], edges[1::2]


def covered(first: Integers, stop: Integers, rows: int) -> Flags:
    """Which of so many rows lie in any of the ranges first <= row < stop."""
    first, stop = np.clip(first, 0, rows), np.clip(stop, 0, rows)
    edges = np.r_[0, first, stop, rows]
    order = np.argsort(edges, kind="stable")
    depth = np.cumsum(np.repeat([0, 1, -1, 0], [1, len(first), len(stop), 1])[order])
    return np.repeat(depth[:-1] > 0, np.diff(edges[order]))


def ranges(first: Integers, stop: Integers) -> tuple[Integers, Integers]:
    """All the ranges first <= row < stop, end to end: each row's range, and the row."""
    counts = stop - first
    owner = np.repeat(np.arange(len(counts)), counts)
    return owner, np.arange(len(owner)) + (stop - np.cumsum(counts))[owner]


def renumbered(codes: Array) -> NDArray[np.int32]:
    """Codes from 0 up, in the same order, with no number left unused."""
    if (most := codes.max(initial=0)) > len(codes):
        return np.unique(codes, return_inverse=True)[1].astype(np.int32)
    used = np.zeros(most + 1, bool)
    used[codes] = True
    return np.asarray((np.cumsum(used, dtype=np.int32) - 1)[codes])


def group_order(codes: Array) -> Integers:
    """A stable argsort of codes from 0 up. NumPy's radix sort needs them in 16 bits."""
    return np.argsort(codes.astype(np.min_scalar_type(codes.max(initial=0))), kind="stable")


def scattered(numbers: Array) -> Floats:
    """Whole numbers spread over 0 to 1 by the golden ratio: evenly, and in step with no cycle."""
    return np.asarray(numbers * (np.sqrt(5) - 1) / 2 % 1)


def quotient(top: Array, bottom: Array | float) -> Array:
    """`top` over `bottom`, and zero where that is zero."""
    return np.asarray(
        top / np.where(bottom, bottom, np.inf).astype(np.result_type(top, np.float32))
    )
