"""Take daily, weekly and yearly cycles out of a curve, so that a weekend is not an event."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.ndimage import median_filter

from kingpost.curves.correlation import correlation, rank_correlation
from kingpost.curves.noise import Floats, is_two_valued

CALENDAR = {"daily": 1.0, "weekly": 7.0, "yearly": 365.25}
"""Periods in days."""

_FEWEST_TURNS = 2.9
_TURNS_POOLED = 15  # A pattern may drift, as commuting did after 2020.
_MOST_PHASES = 2016  # A week in five-minute steps.
_MUST_EXPLAIN = 0.3
_BETTER = 0.9
_NEGLIGIBLE = 0.005  # Of the curve's range.
_CLOSED = 0.05  # Below this share of the average, a row says nothing of performance.


def remove_cycles(
    times: Floats, values: Floats, periods: Mapping[str, float]
) -> tuple[Floats, tuple[str, ...]]:
    """The curve as on an average day, and the names of those periods that it really has.

    A cycle adds to the curve or, if that fits better and the curve is never negative, scales it.
    """
    found: list[str] = []
    if len(values) < 12 or is_two_valued(values):
        return values, ()
    step = float(np.median(np.diff(times)))
    for name, period in periods.items():
        if period < 3.5 * step or times[-1] - times[0] < _FEWEST_TURNS * period:
            continue
        phases = min(round(period / step), _MOST_PHASES)
        blur = phases // 48 * 2 + 1 if name == "yearly" else 1  # Holidays move from year to year.
        adjusted = _without(times, values, period, phases, blur)
        if adjusted is not None:
            values = adjusted
            found.append(name)
    return values, tuple(found)


def _without(times: Floats, values: Floats, period: float, phases: int, blur: int) -> Floats | None:
    turns, mean = _Turns.of(times, period, phases), _mean_over(times, values, period)
    # A smooth cycle shows in the values. A sharp one shows in their changes, even amid events.
    signs = values - mean, np.diff(values, prepend=values[0])
    if not any(_repeats(turns.table(sign), _NEGLIGIBLE * np.ptp(values)) for sign in signs):
        return None

    def adjust(scales: bool) -> Floats:
        # A sharp event smears the mean over a period, so later passes follow the curve closely.
        trend = mean
        for _ in range(4):
            effect = values / np.where(trend > 0, trend, np.nan) - 1 if scales else values - trend
            pattern = _pattern(effect, turns, blur)
            if scales:
                is_open = 1 + pattern > _CLOSED
                adjusted = np.interp(
                    times, times[is_open], values[is_open] / (1 + pattern[is_open])
                )
            else:
                adjusted = values - pattern
            trend = median_filter(adjusted, phases // 2 * 2 + 1, mode="nearest")
        return np.asarray(adjusted)

    def what_is_left(adjusted: Floats) -> float:
        return float(np.abs(adjusted - _mean_over(times, adjusted, period)).mean())

    best = adjust(scales=False)
    if values.min() >= 0:
        scaled = adjust(scales=True)
        if best.min() < 0 or what_is_left(best) >= _BETTER * what_is_left(scaled):
            best = scaled
    # Taking out a cycle that is not there leaves the curve no flatter, or adds kinks to it.
    kinks, kinks_before = (np.abs(np.diff(curve, 2)).sum() for curve in (best, values))
    helps = what_is_left(best) < _BETTER * what_is_left(values) or kinks < _BETTER * kinks_before
    return best if helps and _BETTER * kinks <= kinks_before else None


def _mean_over(times: Floats, values: Floats, period: float) -> Floats:
    area = np.append(0, np.cumsum(np.diff(times) * (values[1:] + values[:-1]) / 2))
    first = np.clip(times - period / 2, times[0], times[-1] - period)
    return np.asarray(
        (np.interp(first + period, times, area) - np.interp(first, times, area)) / period
    )


class _Turns(NamedTuple):
    """Where each row lies in a table of the cycle's turns and phases."""

    turn: NDArray[np.intp]
    phase: NDArray[np.intp]

    @classmethod
    def of(cls, times: Floats, period: float, phases: int) -> "_Turns":
        places = np.divmod(np.rint((times - times[0]) / period * phases).astype(int), phases)
        return cls(*(np.unique(place, return_inverse=True)[1] for place in places))

    def table(self, effect: Floats) -> Floats:
        """(turns, phases) the median in each cell; NaN where there is none."""
        table = np.full((self.turn.max() + 1, self.phase.max() + 1), np.nan)
        cells = self.turn * table.shape[1] + self.phase
        if not np.diff(cells).all():
            effect = pd.Series(effect).groupby(cells).transform("median").to_numpy()
        table[self] = effect
        return table


def _repeats(table: Floats, least: float) -> bool:
    """Whether each turn of the cycle foretells the next, by enough to matter."""
    table = table - _medians(table)[:, None]  # A slope that lasts is not a cycle.
    before, after = table[:-1].ravel(), table[1:].ravel()
    pairs = np.isfinite(before + after).sum()
    if pairs < 12:
        return False
    # Ranks, because one event can outweigh all the ordinary turns, or fake a cycle with another.
    if (by_rank := rank_correlation(before, after)) <= _MUST_EXPLAIN:
        return False
    sure = max(by_rank, correlation(before, after)) > 3.2 / np.sqrt(pairs)
    return bool(sure and np.quantile(np.abs(_medians(table.T)), 0.9) > least)


def _medians(table: Floats) -> Floats:
    """Of each row. NumPy's `nanmedian` takes ten times as long on a small table."""
    ordered, known, rows = np.sort(table), np.isfinite(table).sum(axis=1), np.arange(len(table))
    return np.asarray((ordered[rows, (known - 1) // 2] + ordered[rows, known // 2]) / 2)


def _pattern(effect: Floats, turns: _Turns, blur: int) -> Floats:
    """Each row's usual effect: the median for its phase over the neighbouring turns."""
    table = pd.DataFrame(turns.table(effect))
    usual = table.rolling(_TURNS_POOLED, center=True, min_periods=1).median().fillna(0)
    blurred = median_filter(usual.to_numpy(), (1, blur), mode="wrap")
    return np.asarray((blurred - blurred.mean(axis=1, keepdims=True))[turns])
