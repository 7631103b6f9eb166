"""The ways in which a signal can be abnormal in a row.

A signal is read in a *direction*: high, low, in one category, or missing. A *feature* of a
direction gives each row a rank that is higher the more abnormal the row is. A *condition* holds
where a feature's rank reaches a threshold.
"""

from functools import cache
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from kingpost.failures.timeline import Timeline
from kingpost.kernels.bins import MISSING, MOST_STATES, Binned, Bins
from kingpost.kernels.extremes import extreme
from kingpost.kernels.jit import part, routine
from kingpost.runtime.arrays import Codes, Floats, Integers, Singles

HIGH, LOW = -1, -2
STEP_ROWS = 48
"""For so long a step counts, unless another undoes it."""
_SUDDEN = np.float32(3.7)  # typical changes, which normal noise reaches once in 5,000 rows
_CHANGE_RANKS = 31
_SCALE_ROWS = 20_000  # enough to measure a typical change


class Direction(NamedTuple):
    """A signal, read so that one end of it or one of its states is abnormal."""

    column: int
    which: int
    """HIGH, LOW, or the code of a category or of a missing value."""
    levels: int
    """The highest rank of its level."""
    typical_change: float
    """From row to row. Zero for states, and for separate trials."""

    @property
    def ranks(self) -> Codes:
        """By code: the rank of its level."""
        return _ranking(self.which, self.levels)[0]


class Feature(NamedTuple):
    """A way of turning a signal's present and past into one rank for each row."""

    kind: Literal["level", "change", "step"]
    """The reading itself, its rise in this very row, or a sudden rise that has not been undone."""
    lookback: int = 0
    """For a level: the most abnormal one of this row and so many before it."""


NOW, CHANGE, STEP = Feature("level"), Feature("change"), Feature("step")


class Condition(NamedTuple):
    """That a feature of a direction has at least the rank `threshold`."""

    direction: Direction
    feature: Feature
    threshold: int

    @property
    def lasting(self) -> "Condition":
        """The state that a change of state leads to, or that a lookback remembers."""
        of_states = self.feature == CHANGE and not self.direction.typical_change
        return self._replace(feature=NOW) if self.feature.lookback or of_states else self

    @property
    def codes(self) -> list[int]:
        """The codes that are abnormal enough, for a condition on a level."""
        return np.flatnonzero(self.direction.ranks >= self.threshold).tolist()


def list_directions(signals: Binned, column: int, timeline: Timeline) -> list[Direction]:
    """High and low for numbers, each state for text, and missing if the signal ever is."""
    bins, codes = signals.bins[column], signals.codes[column]
    if bins.ordered:
        change = _typical_change(bins, codes, timeline) if len(bins) > MOST_STATES else 0.0
        found = [Direction(column, which, len(bins), change) for which in (HIGH, LOW)]
    else:
        found = [Direction(column, code, 1, 0.0) for code in range(len(bins))]
    return [*found, Direction(column, MISSING, 1, 0.0)] if codes.max() == MISSING else found


@cache
def list_features(lookbacks: tuple[int, ...]) -> list[Feature]:
    """The features, in the order in which `rank_features` gives them. No past leaves `NOW`."""
    recent = [Feature("level", rows) for rows in lookbacks]
    return [NOW, CHANGE, STEP, *recent] if recent else [NOW]


def rank_features(
    signals: Binned,
    timeline: Timeline,
    direction: Direction,
    rows: Integers,
    lookbacks: tuple[int, ...],
) -> Codes:
    """(features, rows) The ranks. `lookbacks` must rise."""
    column, which, levels, typical_change = direction
    size = np.empty(0, np.float32)
    if typical_change and lookbacks:
        values, size = _numbers(signals.bins[column]), np.full(256, np.nan, np.float32)
        unit = typical_change if which == HIGH else -typical_change
        size[: len(values)] = (values - values[len(values) // 2]) / unit
    ranks, spans = np.empty((3 + len(lookbacks), len(rows)), np.uint8), np.array(lookbacks, int)
    _rank(
        signals.codes[column],
        *_ranking(which, levels),
        size,
        which,
        rows,
        timeline.history,
        spans,
        ranks,
    )
    return ranks if lookbacks else ranks[:1]


def top_rank(direction: Direction, feature: Feature) -> int:
    """The highest rank that a feature can have."""
    if feature == STEP:
        return int(direction.typical_change > 0)
    return _CHANGE_RANKS if feature == CHANGE and direction.typical_change else direction.levels


def _numbers(bins: Bins) -> Floats:
    return np.arange(len(bins), dtype=float) if bins.edges is None else bins.values


def _typical_change(bins: Bins, codes: Codes, timeline: Timeline) -> float:
    stride, numbers = max(1, len(codes) // _SCALE_ROWS), _numbers(bins)
    before, after = codes[:-1:stride], codes[1::stride]
    known = timeline.follows[1::stride] & (np.maximum(before, after) != MISSING)
    changes = np.abs(numbers.take(after[known]) - numbers.take(before[known]))
    if not changes.any():
        return 0.0
    # 80% of normal changes are within 1.28 sd. If it mostly stands still, take its least change.
    return float(np.quantile(changes, 0.8) / 1.28 or changes[changes > 0].min())


@cache
def _ranking(which: int, levels: int) -> tuple[Codes, int, int]:
    """Each code's rank, from 1 up for readings; and the bytes by which `extreme` finds the top."""
    codes = np.arange(256)
    if which >= 0:
        return (codes == which).view(np.uint8), 255 - which, 0
    rank = np.where(codes < levels, codes + 1 if which == HIGH else levels - codes, 0)
    # Either way the missing code, 255, becomes 0.
    return rank.astype(np.uint8), *((0, 1) if which == HIGH else (255, 0))


@routine
def _rank(
    codes: Codes,
    rank: Codes,
    flip: int,
    turn: int,
    size: Singles,
    which: int,
    rows: Integers,
    history: NDArray[np.int16],
    lookbacks: Integers,
    ranks: Codes,
) -> None:
    """Fill `ranks`. `size` has each code's reading in typical changes, if there is such a scale."""
    changes, steps, recent = ranks[1], ranks[2], ranks[3:]
    for i, row in enumerate(rows):
        now = rank[codes[row]]
        ranks[0, i], changes[i], steps[i] = now, 0, 0
        if history[row] and size.size:
            rise = size[codes[row]] - size[codes[row - 1]]
            if rise > 0:
                # Fine grades for small changes, coarse ones for large.
                changes[i] = int(_CHANGE_RANKS * rise / (rise + 8))
        elif history[row]:
            before = rank[codes[row - 1]]
            if now > before and (before > 0 or which >= 0):
                changes[i] = now
        top, stop = now, row + 1
        for k in range(lookbacks.size):
            start = row - min(lookbacks[k], history[row])
            top = max(top, rank[extreme(codes, start, stop, flip, turn)])
            recent[k, i], stop = top, start + 1
    if size.size:
        _find_steps(codes, size, rows, history, steps)


@part
def _find_steps(
    codes: Codes, size: Singles, rows: Integers, history: NDArray[np.int16], found: Codes
) -> None:
    """Whether the latest sudden change was a rise. Rows searched for one row serve the next."""
    # From row `oldest` to `searched` there is no step later than the one into row `step`.
    oldest, searched, step, rose = 0, 0, 0, False
    for i, row in enumerate(rows):
        first, later = row - min(history[row], STEP_ROWS), size[codes[row]]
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
