"""Columns as one byte a cell. Logs are read into this form, and trees split on it."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd

from kingpost.kernels.jit import part, routine
from kingpost.runtime.arrays import Array, Codes, Floats, Integers

MISSING = 255
MAX_BINS = 255
MOST_STATES = 12
"""A signal with more levels than this is a reading, and one with fewer is a state."""
MAX_CATEGORIES = 63  # a split's categories, and the missing value, are the bits of one word
_SAMPLE_ROWS = 50_000
_CELLS = 4096
# Closer together in the tails, which is where things fail.
_QUANTILES = (1 - np.cos(np.pi * (np.arange(MAX_BINS) + 0.5) / MAX_BINS)) / 2


@dataclass(frozen=True, eq=False)
class Bins:
    """How one column's values map to the codes 0 to len(self) - 1, and missing ones to MISSING."""

    values: Array
    """What each code stands for: a typical number in rising order, or a category's name."""
    edges: Floats | None = None
    """For numbers, code k holds edges[k - 1] < x <= edges[k]."""
    ordered: bool = True

    def __len__(self) -> int:
        return len(self.values)

    @classmethod
    def learn(cls, column: pd.Series) -> "Bins":
        """Bins for a column: its own values if they are few, otherwise quantiles."""
        if pd.api.types.is_numeric_dtype(column):
            return cls._of_numbers(_numbers(column))
        if isinstance(column.dtype, pd.CategoricalDtype) and column.cat.ordered:
            levels = column.cat.remove_unused_categories().cat.categories
            return cls(np.array(levels.astype(str), dtype=str)[:MAX_BINS])
        # Categories too rare to get a code of their own are treated as missing.
        counts = column.dropna().astype(str).value_counts().sort_index()
        common = counts.nlargest(MAX_CATEGORIES).index
        return cls(np.sort(np.array(common, dtype=str)), ordered=False)

    @classmethod
    def _of_numbers(cls, numbers: Floats) -> "Bins":
        sample = numbers
        if len(numbers) > _SAMPLE_ROWS:
            sample = numbers[_sample_rows(len(numbers))]
        sample = np.sort(sample[np.isfinite(sample)])
        values = np.append(sample[:1], sample[1:][sample[1:] > sample[:-1]])
        if len(values) <= MAX_BINS and len(numbers) > _SAMPLE_ROWS:
            # A failed state may be too rare for the sample, and is what matters most.
            values = np.sort(pd.unique(numbers))
            values = values[np.isfinite(values)]
            sample = sample if len(values) <= MAX_BINS else np.sort(numbers[np.isfinite(numbers)])
        if len(values) > MAX_BINS:
            values = np.unique(sample[(_QUANTILES * len(sample)).astype(int)])
        return cls(values, values[:-1] / 2 + values[1:] / 2)

    def encode(self, column: pd.Series) -> Codes:
        if self.edges is None:
            found = pd.Index(self.values).get_indexer(pd.Index(column.astype(str)))
            return np.where((found < 0) | column.isna(), MISSING, found).astype(np.uint8)
        numbers, codes = _numbers(column), np.empty(len(column), np.uint8)
        _search(np.append(self.edges, np.inf), numbers, np.zeros(_CELLS + 1, np.uint8), codes)
        return codes


@dataclass(frozen=True, eq=False)
class Binned:
    """Named columns, binned."""

    names: tuple[str, ...]
    bins: tuple[Bins, ...]
    codes: Codes
    """(columns, rows) On a cluster it may be `StoredCodes`, which gives only whole columns."""
    homes: tuple[int, ...] = ()
    """By column: where those are kept."""

    def home(self, column: int) -> int:
        return self.homes[column] if self.homes else column

    @classmethod
    def from_frame(cls, frame: pd.DataFrame) -> "Binned":
        bins, codes = [], np.empty(frame.shape[::-1], np.uint8)
        for row, (_, column) in zip(codes, frame.items(), strict=True):
            bins.append(Bins.learn(column))
            row[:] = bins[-1].encode(column)
        return cls(tuple(map(str, frame.columns)), tuple(bins), codes)


def encode(frame: pd.DataFrame, bins: Sequence[Bins]) -> Codes:
    """The frame's codes, (columns, rows)."""
    codes = np.empty(frame.shape[::-1], np.uint8)
    for row, (_, column), column_bins in zip(codes, frame.items(), bins, strict=True):
        row[:] = column_bins.encode(column)
    return codes


@lru_cache(maxsize=1)
def _sample_rows(rows: int) -> Integers:
    return np.sort(np.random.default_rng(0).integers(rows, size=_SAMPLE_ROWS))


def _numbers(column: pd.Series) -> Floats:
    options: dict[str, Any] = {} if isinstance(column.dtype, np.dtype) else {"na_value": np.nan}
    numbers = np.ascontiguousarray(column.to_numpy(np.float64, **options)).view()
    numbers.flags.writeable = False  # one signature for the kernel, whatever pandas hands over
    return numbers


@routine
def _search(
    edges: Floats,
    numbers: Floats,
    before: Codes,
    codes: Codes,
) -> None:
    """A sorted search that starts from an even grid, most of whose cells hold no edge.

    From the whole range, it would mispredict a branch at each of eight steps. `edges` ends in
    infinity, so that the last step needs no branch either.
    """
    low = edges[0]
    if edges.size <= 4:  # A few states need no search, and so many rows go at once.
        second, third = edges[min(1, edges.size - 1)], edges[min(2, edges.size - 1)]
        for row in range(numbers.size):
            number = numbers[row]
            below = np.uint8(low < number) + np.uint8(second < number) + np.uint8(third < number)
            codes[row] = MISSING if np.isnan(number) else below
        return
    scale = _CELLS / (edges[-2] - low)
    for edge in edges[:-1]:
        before[_cell(edge, low, scale) + 1] += 1
    for cell in range(_CELLS):
        before[cell + 1] += before[cell]
    for row in range(numbers.size):
        number = numbers[row]
        own = _cell(number, low, scale)
        first, last = np.int64(before[own]), np.int64(before[own + 1])
        while last - first > 1:
            middle = (first + last) >> 1
            first, last = (middle + 1, last) if edges[middle] < number else (first, middle)
        codes[row] = MISSING if np.isnan(number) else first + (edges[np.uint64(first)] < number)


@part
def _cell(number: float, low: float, scale: float) -> np.uint16:
    place = (number - low) * scale
    place = place if place > 0 else 0.0
    return np.uint16(place if place < _CELLS - 1 else _CELLS - 1.0)
