"""The ways in which a signal can be abnormal at a moment.

A *side* is a signal read in one direction: high, low, in one category, or missing. A *view* of a
side gives each moment a rank that is higher the more abnormal it is. The views are its reading
now, a change in this very row, a sudden step that has not been undone, and its extreme over each
lookback.
"""

from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from kingpost.failures.timeline import Moments, Rows, Timeline
from kingpost.kernels.bins import MISSING, Binned, Bins
from kingpost.kernels.extremes import extreme
from kingpost.kernels.jit import part, routine

NOW, CHANGE, STEP, RECENT = range(4)
"""The lookbacks are views RECENT, RECENT + 1, and so on."""
HIGH, LOW = -1, -2
MOST_STATES = 12
# In typical row-to-row changes. Normal noise gets there once in 5,000 rows.
_SUDDEN = np.float32(3.7)
STEP_ROWS = 48
_CHANGE_RANKS = 31
_SCALE_ROWS = 20_000
_NO_LOOKBACKS = np.empty(0, np.int64)
_NO_SIZES = np.empty(0, np.float32)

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
    rank, flip, turn = _ranking(side.which, side.levels)
    size = _NO_SIZES
    if side.typical_change and len(lookbacks):
        values, size = _numbers(signals.bins[side.column]), np.full(256, np.nan, np.float32)
        unit = side.typical_change if side.which == HIGH else -side.typical_change
        size[: len(values)] = (values - values[len(values) // 2]) / unit
    ranks = np.empty((RECENT + len(lookbacks), len(moments.row)), np.uint8)
    _look(
        signals.codes[side.column], rank, size, side.which, flip, turn, *moments, lookbacks, ranks
    )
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
    stride, numbers = max(1, len(codes) // _SCALE_ROWS), _numbers(bins)
    before, after = codes[:-1:stride], codes[1::stride]
    known = timeline.follows[1::stride] & (np.maximum(before, after) != MISSING)
    changes = np.abs(numbers.take(after[known]) - numbers.take(before[known]))
    if not changes.any():
        return 0.0
    # 80% of normal changes are within 1.28 sd. If it mostly stands still, take its least change.
    return float(np.quantile(changes, 0.8) / 1.28 or changes[changes > 0].min())


@cache
def _ranking(which: int, levels: int) -> tuple[Ranks, int, int]:
    """Each code's rank, from 1 up for readings; and the bytes by which `extreme` finds the top."""
    codes = np.arange(256)
    if which >= 0:
        return (codes == which).view(np.uint8), 255 - which, 0
    rank = np.where(codes < levels, codes + 1 if which == HIGH else levels - codes, 0)
    # Either way the missing code, 255, becomes 0.
    return rank.astype(np.uint8), *((0, 1) if which == HIGH else (255, 0))


@routine
def _look(
    codes: Ranks,
    rank: Ranks,
    size: NDArray[np.float32],
    which: int,
    flip: int,
    turn: int,
    rows: Rows,
    history: Rows,
    lookbacks: Rows,
    ranks: Ranks,
) -> None:
    """`size` has each code's reading, in typical changes, if the side has such a scale."""
    for i in range(rows.size):
        row = rows[i]
        now = rank[codes[row]]
        ranks[NOW, i], ranks[CHANGE, i], ranks[STEP, i] = now, 0, 0
        if history[i] and size.size:
            rise = size[codes[row]] - size[codes[row - 1]]
            if rise > 0:
                # Fine grades for small changes, coarse ones for large.
                ranks[CHANGE, i] = int(_CHANGE_RANKS * rise / (rise + 8))
        elif history[i]:
            before = rank[codes[row - 1]]
            if now > before and (before > 0 or which >= 0):
                ranks[CHANGE, i] = now
        top, stop = now, row + 1
        for k in range(lookbacks.size):
            start = row - min(lookbacks[k], history[i])
            top = max(top, rank[extreme(codes, start, stop, flip, turn)])
            ranks[RECENT + k, i], stop = top, start + 1
    if size.size:
        _find_steps(codes, size, rows, history, ranks[STEP])


@part
def _find_steps(
    codes: Ranks, size: NDArray[np.float32], rows: Rows, history: Rows, found: Ranks
) -> None:
    """Whether the latest sudden change was a rise. Rows searched for one moment serve the next."""
    # From row `oldest` to `searched` there is no step later than the one into row `step`.
    oldest, searched, step, rose = 0, 0, 0, False
    for i in range(rows.size):
        row = rows[i]
        first, later = row - min(history[i], STEP_ROWS), size[codes[row]]
        if not oldest <= first <= searched <= row:
            searched, step = first, 0
        for earlier in range(row - 1, searched - 1, -1):
            own = size[codes[np.uint64(earlier)]]
            if abs(later - own) > _SUDDEN:
                step, rose = earlier + 1, later > own
                break
            later = own
        oldest, searched = first, row
        found[i] = rose and step > first
