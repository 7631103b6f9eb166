"""The ways in which a signal can be abnormal in a row.

A signal is read in a *direction*: high, low, in one category, or missing. A *feature* of a
direction gives each row a rank that is higher the more abnormal the row is. A *condition* holds
where a feature's rank reaches a threshold.
"""

from functools import cache
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtri

from kingpost.failures.timeline import Timeline
from kingpost.kernels.bins import MISSING, MOST_STATES, Binned, Bins
from kingpost.kernels.extremes import extreme
from kingpost.kernels.jit import kernel, routine
from kingpost.runtime.arrays import Array, Codes, Floats, Integers, Singles

HIGH, LOW = -1, -2
TOP = MISSING - 1
"""The highest rank of a feature that is not a level."""
_STEP_ROWS = 48  # A step counts for this many rows, unless another undoes it.
_SUDDEN = np.float32(3.7)  # in typical changes; normal noise reaches it once in 5,000 rows
_HALF_WAY = 16  # A change of this size gets half the top rank, so small ones are ranked finely.
_SCALE_ROWS = 20_000  # enough to measure a typical change, or a distribution

PastRows = NDArray[np.int16]
"""By row: how many earlier rows its unit has."""


class Direction(NamedTuple):
    """A signal, read so that one end of it or one of its states is abnormal."""

    column: int
    which: int
    """HIGH, LOW, or the code of a category or of a missing value."""
    levels: int
    """The highest rank of its level."""
    typical_change: float
    """A robust sd of its change from row to row. Zero for states, and for separate trials."""

    @property
    def ranks(self) -> Codes:
        """By code: the rank of its level."""
        return _ranking(self.which, self.levels)[0]


class Feature(NamedTuple):
    """A way of turning a signal's present and past into one rank for each row.

    - level: the most abnormal reading from `lookback` rows ago until `lag` rows ago
    - change: the largest rise from one row to the next, over the same rows
    - step: whether the latest sudden change was a rise
    - mean: the mean level since `lookback` rows ago
    - turns: how often the level has risen to `limit` in that time
    - recency: how lately it last did so, within that time
    - gap: how far its normal score lies from that of the column `partner`
    """

    kind: Literal["level", "change", "step", "mean", "turns", "recency", "gap"]
    lookback: int = 0
    lag: int = 0
    limit: int = 0
    partner: int | None = None


NOW, CHANGE, STEP = Feature("level"), Feature("change"), Feature("step")


class Condition(NamedTuple):
    """That a feature of a direction has at least the rank `threshold`."""

    direction: Direction
    feature: Feature
    threshold: int

    @property
    def lasting(self) -> "Condition":
        """The condition on the present state that underlies a change or a lookback."""
        if self.feature.kind == "change" and self.direction.typical_change:
            return self._replace(feature=CHANGE)
        return self._replace(feature=NOW) if self.feature.kind in ("level", "change") else self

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


def rank_feature(
    signals: Binned, timeline: Timeline, direction: Direction, feature: Feature, rows: Integers
) -> Codes:
    """(rows,) The feature's ranks. A past that lies before a unit's first row counts as normal."""
    codes, (rank, flip, turn) = signals.codes[direction.column], _ranking(*direction[1:3])
    history, found = timeline.history, np.zeros(len(rows), np.uint8)
    kind, lookback, lag, limit, partner = feature
    if limit:
        return rank_turns(find_turns(signals, direction, limit), timeline, feature, rows)
    if feature == NOW:
        return np.asarray(rank.take(codes.take(rows)))
    if kind == "level":
        _levels(codes, rank, flip, turn, rows, history, lag, lookback, found)
    elif kind == "change" and not direction.typical_change:
        now, before = rank[codes[rows]], rank[codes[rows - 1]]
        was_known = (before > 0) | (direction.which >= 0)
        found[:] = now * ((now > before) & was_known & (history[rows] > 0))
    elif kind == "change":
        _rises(codes, _sizes(signals, direction), rows, history, lookback, found)
    elif kind == "step":
        _steps(codes, _sizes(signals, direction), rows, history, found)
    elif partner is None:
        _means(codes, rank, rows, history, lookback, found)
    else:
        other = Direction(partner, HIGH, len(signals.bins[partner]), 0.0)
        gap = abs(normal_scores(signals, direction, rows) - normal_scores(signals, other, rows))
        return np.asarray(TOP * np.tanh(np.nan_to_num(gap) / 4), np.uint8)
    return found


def find_turns(signals: Binned, direction: Direction, limit: int) -> Array:
    """The rows in which the level rises to `limit`."""
    high = (direction.ranks >= limit).take(signals.codes[direction.column])
    return np.flatnonzero(high[1:] > high[:-1]).astype(np.int32) + 1


def rank_turns(turns: Array, timeline: Timeline, feature: Feature, rows: Integers) -> Codes:
    """(rows,) The ranks of a feature that has a `limit`, from its turns."""
    found = np.zeros(len(rows), np.uint8)
    _turns(turns, feature.kind == "turns", rows, timeline.history, feature.lookback, found)
    return found


def mid_ranks(ranks: Codes) -> Floats:
    """(256,) The empirical distribution function of `ranks`, with ties at their mid-rank."""
    counts = np.bincount(ranks, minlength=256)
    return np.asarray((counts.cumsum() - counts / 2 + 0.5) / (len(ranks) + 1))


def normal_scores(signals: Binned, direction: Direction, rows: Integers) -> Singles:
    """(rows,) The level as a quantile of the standard normal distribution; NaN where missing."""
    codes = signals.codes[direction.column]
    some = direction.ranks[codes[:: max(1, len(codes) // _SCALE_ROWS)]]
    scores = ndtri(mid_ranks(some[some > 0])).astype(np.float32)
    scores[0] = np.nan
    return np.asarray(scores[direction.ranks].take(codes.take(rows)))


def least_rise(condition: Condition) -> float:
    """In the signal's own units, the smallest change that meets a condition on a change."""
    threshold = condition.threshold
    return condition.direction.typical_change * _HALF_WAY * threshold / (TOP - threshold)


def _numbers(bins: Bins) -> Floats:
    return np.arange(len(bins), dtype=float) if bins.edges is None else bins.values


def _sizes(signals: Binned, direction: Direction) -> Singles:
    """By code: the reading in units of its typical change, signed so that abnormal is high."""
    values, size = _numbers(signals.bins[direction.column]), np.full(256, np.nan, np.float32)
    unit = direction.typical_change * (1 if direction.which == HIGH else -1)
    size[: len(values)] = (values - values[len(values) // 2]) / unit
    return size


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
def _levels(
    codes: Codes,
    rank: Codes,
    flip: int,
    turn: int,
    rows: Integers,
    history: PastRows,
    lag: int,
    lookback: int,
    found: Codes,
) -> None:
    for i, row in enumerate(rows):
        if lag <= history[row]:
            first = row - min(lookback, history[row])
            found[i] = rank[extreme(codes, first, row + 1 - lag, flip, turn)]


@routine
def _rises(
    codes: Codes, size: Singles, rows: Integers, history: PastRows, lookback: int, found: Codes
) -> None:
    for i, row in enumerate(rows):
        most = np.float32(0)
        for later in range(row, row - min(lookback + 1, history[row]), -1):
            rise = size[codes[np.uint64(later)]] - size[codes[np.uint64(later - 1)]]
            most = rise if rise > most else most
        found[i] = int(TOP * most / (most + _HALF_WAY))


@routine
def _steps(codes: Codes, size: Singles, rows: Integers, history: PastRows, found: Codes) -> None:
    """Flag rows whose latest sudden change was a rise. Ascending `rows` take one pass."""
    # From row `oldest` to `searched` there is no step later than the one into row `step`.
    oldest, searched, step, rose = 0, 0, 0, False
    for i, row in enumerate(rows):
        first, later = row - min(history[row], _STEP_ROWS), size[codes[row]]
        if not oldest <= first <= searched <= row:
            searched, step = first, 0
        for earlier in range(row - 1, searched - 1, -1):
            level = size[codes[np.uint64(earlier)]]
            if abs(later - level) > _SUDDEN:
                step, rose = earlier + 1, later > level
                break
            later = level
        oldest, searched = first, row
        found[i] = rose and step > first


@kernel
def _means(
    codes: Codes, rank: Codes, rows: Integers, history: PastRows, lookback: int, found: Codes
) -> None:
    sums = np.zeros(codes.size + 1, np.uint32)
    for row, code in enumerate(codes):
        sums[row + 1] = sums[row] + rank[code]
    for i, row in enumerate(rows):
        count = min(lookback, history[row]) + 1
        found[i] = np.uint32(sums[row + 1] - sums[row + 1 - count]) // count


@routine
def _turns(
    turns: Array, counted: bool, rows: Integers, history: PastRows, lookback: int, found: Codes
) -> None:
    """Count or date the turns in each row's window, `turns[first:stop]`, with two pointers."""
    first = stop = 0
    for i, row in enumerate(rows):
        since = row - min(lookback + 1, history[row])
        if i and row < rows[i - 1]:
            first = stop = 0
        while stop < turns.size and turns[stop] <= row:
            stop += 1
        while first < stop and turns[first] <= since:
            first += 1
        if first < stop:
            recency = 1 + TOP * 2 * _HALF_WAY // (row - turns[stop - 1] + 2 * _HALF_WAY)
            found[i] = min(stop - first, TOP) if counted else recency
