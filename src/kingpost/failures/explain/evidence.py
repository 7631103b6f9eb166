"""Mean departures over windows of rows, as multiples of their limits in normal running."""

from functools import cached_property, reduce
from typing import NamedTuple

import numpy as np

from kingpost.failures.explain.normal import Departures
from kingpost.failures.explain.prediction import FOLDS
from kingpost.kernels.jit import routine
from kingpost.runtime.arrays import Array, Floats, Integers, Singles

MOST_WINDOWS = 1000
"""The most windows of one length that are examined, in normal running or in the log."""
POWER = 4
"""Evidence is pooled over signals as a norm of this order."""
PARTS = 8
"""A window or an incident is resolved in time to one of so many parts."""
_USUAL = 0.9  # The quantile of normal windows that is a limit. Earlier incidents lie beyond it.


class Yardstick(NamedTuple):
    """The null distribution of evidence: that of normal windows of one length."""

    limits: Singles
    """(2, views, signals, 1) Limits on shifts from the model's level, and from the rows before."""
    worst: Singles
    """(signals,) The most evidence in any of them."""
    starts: Integers
    """(windows,) Where each starts, as an index among the normal rows."""
    length: int
    """The windows' length: less than was asked for if normal running is too short."""
    pooled: Floats
    """(windows,) The evidence of all signals together in each."""

    @property
    def usual(self) -> float:
        """The 90% quantile of the normal windows' pooled evidence."""
        return float(_usual(self.pooled)[0])

    def excess(self, pooled: Floats) -> Floats:
        """Pooled evidence above `usual`, scaled down if the normal windows have a long tail."""
        return np.asarray((pooled - self.usual) / (1 + self.pooled.max() - self.usual))


class Evidence:
    """Measures any window of the log against windows of the same length in normal running.

    The mean departure in a window is taken from the model's level, and from the mean of the rows
    just before. The smaller counts, since a signal may wander, or have moved since normal running.
    """

    def __init__(self, departures: Departures, first: int) -> None:
        self.departures, self._first = departures, first
        self.normal_rows = int(departures.normal.sum())
        self._normal = _sums(departures.series, np.flatnonzero(departures.normal))
        self._yardsticks: dict[int, Yardstick] = {}

    def ratios(self, starts: Integers, length: int) -> Singles:
        """(2, views, signals, windows) Each window's two signed shifts, over their limits."""
        yardstick = self.yardstick(length)
        shifts = _shifts(self._log, starts - self._first, length, yardstick.length)
        return np.asarray(np.divide(shifts, yardstick.limits, out=shifts))

    def yardstick(self, length: int) -> Yardstick:
        if length not in self._yardsticks:
            fits = length <= self.normal_rows // FOLDS
            self._yardsticks[length] = self._measured(length) if fits else self._extended(length)
        return self._yardsticks[length]

    @cached_property
    def _log(self) -> Floats:
        series = self.departures.series
        return _sums(series, np.arange(self._first, series.shape[-1]))

    def _measured(self, length: int) -> Yardstick:
        rows = self.normal_rows
        stride = max(length // PARTS, -(-rows // MOST_WINDOWS))
        starts = np.arange(length, rows - length + 1, stride)
        shifts = _shifts(self._normal, starts, length, length)
        # Widen the limits, since few independent windows underestimate a quantile.
        limits = np.array([list(map(_usual, map(np.abs, views))) for views in shifts])
        limits = limits * (1 + 2 * length / rows)
        limits = np.maximum(
            limits, 2 * self.departures.least[..., None] / np.sqrt(length), dtype=np.float32
        )
        evidence = by_signal(np.divide(shifts, limits, out=shifts))
        return Yardstick(limits, evidence.max(axis=1), starts, length, pool(evidence))

    def _extended(self, length: int) -> Yardstick:
        """Extrapolate the limits to a window longer than a fold, by a power law in its length.

        The power is at most ½, that of a random walk.
        """
        longest = self.yardstick(self.normal_rows // FOLDS)
        shorter = self.yardstick(max(longest.length // FOLDS, 1))
        power = (np.log(longest.limits / shorter.limits) / np.log(FOLDS)).clip(0, 1 / 2)
        growth = (length / longest.length) ** power.astype(np.float32)
        return longest._replace(limits=longest.limits * growth)


def by_view(ratios: Singles) -> Singles:
    """(views, signals, ...) The smaller of the two ratios."""
    return np.asarray(np.minimum(*np.abs(ratios)))


def by_signal(ratios: Singles) -> Singles:
    """(signals, ...) The evidence in each signal's strongest view."""
    # A view at a time, so that the arrays in between stay small.
    return np.asarray(reduce(np.maximum, map(by_view, ratios.swapaxes(0, 1))))


def pool(evidence: Singles) -> Floats:
    """(...) The logarithm of one plus all signals' evidence together."""
    return np.asarray(np.log1p((evidence.astype(float) ** POWER).sum(axis=0) ** (1 / POWER)))


def _usual(sizes: Array) -> Array:
    return np.sort(sizes)[..., [int(_USUAL * sizes.shape[-1])]]


def _sums(series: Singles, rows: Integers) -> Floats:
    """(views, signals, rows + 1) The running totals of some rows, from 0."""
    sums = np.empty((*series.shape[:-1], len(rows) + 1))
    _accumulate(series, rows, sums)
    return sums


@routine
def _accumulate(series: Singles, rows: Integers, sums: Floats) -> None:
    for view in range(sums.shape[0]):
        for signal in range(sums.shape[1]):
            total = sums[view, signal, 0] = 0.0
            for at in range(rows.size):
                total = sums[view, signal, at + 1] = total + series[view, signal, rows[at]]


def _shifts(sums: Floats, starts: Integers, length: int, before: int) -> Singles:
    """(2, ..., windows) Each window's mean, and its change from the `before` rows before.

    Departures are averaged on the arcsinh scale, which favours lasting shifts over spikes, and then
    transformed back.
    """
    assert np.all((starts >= 0) & (starts + length < sums.shape[-1]))
    shifts = np.empty((2, *sums.shape[:-1], len(starts)), np.float32)
    _means(sums, starts, length, before, shifts)
    return np.asarray(np.sinh(shifts, out=shifts))


@routine
def _means(sums: Floats, starts: Integers, length: int, before: int, out: Singles) -> None:
    for view in range(sums.shape[0]):
        for signal in range(sums.shape[1]):
            for at in range(starts.size):
                start, earlier = starts[at], max(starts[at] - before, 0)
                opening = sums[view, signal, start]
                mean = (sums[view, signal, start + length] - opening) / length
                previous = (opening - sums[view, signal, earlier]) / max(start - earlier, 1)
                out[0, view, signal, at], out[1, view, signal, at] = mean, mean - previous
