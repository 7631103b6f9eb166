"""The ways in which a signal can be abnormal at a moment.

A *side* is a signal read in one direction: high, low, in one category, or missing. A *view* of a
side gives each moment a rank that is higher the more abnormal it is. The views are its reading
now, a change in this very row, a sudden step that has not been undone, and its extreme over each
lookback.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from kingpost.bins import MISSING, Binned, Bins
from kingpost.critical.timeline import Moments, Rows, Timeline
from kingpost.jit import part, routine

NOW, CHANGE, STEP, RECENT = range(4)
"""The lookbacks are views RECENT, RECENT + 1, and so on."""
HIGH, LOW = -1, -2
MOST_STATES = 12
_SUDDEN = 3.7  # in typical row-to-row changes; normal noise gets there once in 5,000 rows
STEP_ROWS = 48
_CHANGE_RANKS = 31
_SCALE_ROWS = 20_000
_NO_LOOKBACKS = np.empty(0, np.int64)

Ranks = NDArray[np.uint8]


class Side(NamedTuple):
    column: int
    which: int
    """HIGH, LOW, or the code of a category or of a missing value."""
    levels: int
    """The largest rank."""
    typical_change: float
    """From row to row. Zero for states, and for rows that are not in time order."""


class Condition(NamedTuple):
    """That a view of a side has at least some rank."""

    side: Side
    view: int
    least: int


def list_sides(signals: Binned, column: int, timeline: Timeline) -> list[Side]:
    bins, codes = signals.bins[column], signals.codes[column]
    if bins.ordered:
        change = _typical_change(bins, codes, timeline) if len(bins) > MOST_STATES else 0.0
        sides = [Side(column, which, len(bins), change) for which in (HIGH, LOW)]
    else:
        sides = [Side(column, code, 1, 0.0) for code in range(len(bins))]
    return [*sides, Side(column, MISSING, 1, 0.0)] if codes.max() == MISSING else sides


def look(signals: Binned, side: Side, moments: Moments, lookbacks: Rows = _NO_LOOKBACKS) -> Ranks:
    """(views, moments). Without lookbacks, the only view is NOW."""
    if not len(lookbacks):
        side = side._replace(typical_change=0.0)
    sizes = np.zeros(256, np.float32)
    if side.typical_change:
        values = _numbers(signals.bins[side.column])
        values = (values - values[len(values) // 2]) / side.typical_change
        sizes[0], sizes[1 : len(values) + 1] = (
            np.nan,
            values if side.which == HIGH else -values[::-1],
        )
    ranks = np.empty((RECENT + len(lookbacks), len(moments.row)), np.uint8)
    _look(signals.codes[side.column], side.which, side.levels, sizes, *moments, lookbacks, ranks)
    return ranks if len(lookbacks) else ranks[:CHANGE]


def holds(
    signals: Binned, condition: Condition, moments: Moments, lookbacks: Rows = _NO_LOOKBACKS
) -> NDArray[np.bool_]:
    side, view, least = condition
    if view not in (CHANGE, STEP):
        side = side._replace(typical_change=0.0)  # spares the search for steps
    return np.asarray(
        look(signals, side, moments, lookbacks[: max(view - RECENT, 0) + 1])[view] >= least
    )


def top_rank(side: Side, view: int) -> int:
    if view == STEP:
        return int(side.typical_change > 0)
    return _CHANGE_RANKS if view == CHANGE and side.typical_change else side.levels


def _numbers(bins: Bins) -> NDArray[np.float64]:
    return np.arange(len(bins), dtype=float) if bins.edges is None else bins.values


def _typical_change(bins: Bins, codes: Ranks, timeline: Timeline) -> float:
    rows = np.arange(1, len(codes), max(1, len(codes) // _SCALE_ROWS))
    rows = rows[timeline.follows[rows] & (codes[rows] != MISSING) & (codes[rows - 1] != MISSING)]
    changes = np.abs(_numbers(bins)[codes[rows]] - _numbers(bins)[codes[rows - 1]])
    if not changes.any():
        return 0.0
    # 80% of normal changes are within 1.28 sd. If it mostly stands still, take its least change.
    return float(np.quantile(changes, 0.8) / 1.28 or changes[changes > 0].min())


@part
def _rank(code: np.uint8, which: int, levels: int) -> np.uint8:
    """From 1 up for readings, and 0 for none."""
    if which >= 0:
        return np.uint8(code == np.uint8(which))
    if code == np.uint8(MISSING):
        return np.uint8(0)
    return np.uint8(code + 1 if which == HIGH else levels - code)


@part
def _highest_rank(codes: Ranks, which: int, levels: int) -> np.uint8:
    """A loop for each case, on bytes alone, so that each vectorises."""
    top = np.uint8(0)
    if which >= 0:
        for i in range(codes.size):
            top |= np.uint8(codes[i] == np.uint8(which))
    elif which == HIGH:
        for i in range(codes.size):
            top = max(top, np.uint8(codes[i] + np.uint8(1)))  # the missing code wraps to 0
    else:
        for i in range(codes.size):
            top = max(top, np.uint8(~codes[i]))
        top = _rank(np.uint8(~top), which, levels)
    return top


@routine
def _look(
    codes: Ranks,
    which: int,
    levels: int,
    sizes: NDArray[np.float32],
    rows: Rows,
    history: Rows,
    lookbacks: Rows,
    ranks: Ranks,
) -> None:
    """`sizes` has each rank's reading, in typical changes, if the side has such a scale."""
    analogue = np.isnan(sizes[0])
    for i in range(rows.size):
        row = rows[i]
        now = _rank(codes[row], which, levels)
        ranks[NOW, i], ranks[CHANGE, i], ranks[STEP, i] = now, 0, 0
        if history[i]:
            before = _rank(codes[row - 1], which, levels)
            rise = sizes[now] - sizes[before]
            if not analogue and now > before and (before > 0 or which >= 0):
                ranks[CHANGE, i] = now
            elif rise > 0:
                # Fine grades for small changes, coarse ones for large.
                ranks[CHANGE, i] = int(_CHANGE_RANKS * rise / (rise + 8))
        if analogue:
            later = sizes[now]
            for earlier in range(row - 1, row - 1 - min(history[i], STEP_ROWS), -1):
                size = sizes[_rank(codes[earlier], which, levels)]
                if abs(later - size) > _SUDDEN:
                    ranks[STEP, i] = later > size
                    break
                later = size
        extreme, stop = now, row
        for k in range(lookbacks.size):
            start = row - min(lookbacks[k], history[i])
            extreme = max(extreme, _highest_rank(codes[start:stop], which, levels))
            ranks[RECENT + k, i], stop = extreme, start
