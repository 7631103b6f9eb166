"""Take daily, weekly and yearly cycles out of a curve, so that a weekend is not an event."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from scipy.integrate import cumulative_trapezoid
from scipy.ndimage import median_filter

from kingpost.curves.noise import Floats, is_two_valued

CALENDAR = {"daily": 1.0, "weekly": 7.0, "yearly": 365.25}
"""Periods in days."""

_FEWEST_TURNS = 2.9
_TURNS_POOLED = 15  # A pattern may drift, as commuting did after 2020.
_MOST_PHASES = 2016  # A week in five-minute steps.
_MUST_EXPLAIN = 0.3
_NEGLIGIBLE = 0.005  # Of the curve's range.
_CLOSED = 0.05  # Below this share of the average, a row says nothing of performance.


def remove_cycles(
    times: Floats, values: Floats, periods: Mapping[str, float]
) -> tuple[Floats, tuple[str, ...]]:
    """The curve as on an average day, and the names of those periods that it really has.

    A cycle scales a curve that is never negative, and adds to any other.
    """
    found: list[str] = []
    if len(values) < 12 or is_two_valued(values):
        return values, ()
    step = float(np.median(np.diff(times)))
    for name, period in periods.items():
        if period < 3.5 * step or times[-1] - times[0] < _FEWEST_TURNS * period:
            continue
        adjusted = _without(times, values, period, min(round(period / step), _MOST_PHASES))
        if adjusted is not None:
            values = adjusted
            found.append(name)
    return values, tuple(found)


def _without(times: Floats, values: Floats, period: float, phases: int) -> Floats | None:
    turn, phase = np.divmod(np.rint((times - times[0]) / period * phases).astype(int), phases)
    scales = bool(values.min() >= 0)
    trend = _mean_over(times, values, period)
    if not _repeats(values - trend, turn, phase, _NEGLIGIBLE * np.ptp(values)):
        return None
    # A sharp event smears the mean over a period, so later passes follow the curve more closely.
    blur = phases // 48 * 2 + 1 if period == CALENDAR["yearly"] else 1  # Holidays move.
    for _ in range(3):
        effect = values / np.where(trend > 0, trend, np.nan) - 1 if scales else values - trend
        pattern = _pattern(effect, turn, phase, blur)
        if scales:
            open_ = 1 + pattern > _CLOSED
            adjusted = np.interp(times, times[open_], values[open_] / (1 + pattern[open_]))
        else:
            adjusted = values - pattern
        trend = median_filter(adjusted, phases // 2 * 2 + 1, mode="nearest")
    return np.asarray(adjusted)


def _mean_over(times: Floats, values: Floats, period: float) -> Floats:
    area = cumulative_trapezoid(values, times, initial=0)
    first = np.clip(times - period / 2, times[0], times[-1] - period)
    return (
        np.asarray(np.interp(first + period, times, area) - np.interp(first, times, area)) / period
    )


def _repeats(effect: Floats, turn: np.ndarray, phase: np.ndarray, least: float) -> bool:
    """Whether each turn of the cycle foretells the next, by enough to matter."""
    table = _by_turn(effect, turn, phase).to_numpy()
    before, after = table[:-1].ravel(), table[1:].ravel()
    both = np.isfinite(before + after)
    if both.sum() < 12 or np.quantile(np.abs(effect), 0.9) < least:
        return False
    # Ranks, because one event would outweigh all the ordinary turns.
    ranks = pd.DataFrame({"before": before[both], "after": after[both]}).rank()
    correlation = np.nan_to_num(ranks.corr().iloc[0, 1])
    typical = np.quantile(np.abs(np.nanmedian(table, axis=0)), 0.9)
    return bool(correlation > max(_MUST_EXPLAIN, 3.2 / np.sqrt(both.sum())) and typical > least)


def _pattern(effect: Floats, turn: np.ndarray, phase: np.ndarray, blur: int) -> Floats:
    """Each row's usual effect: the median for its phase over the neighbouring turns."""
    table = _by_turn(effect, turn, phase)
    usual = table.rolling(_TURNS_POOLED, center=True, min_periods=1).median().fillna(0)
    blurred = median_filter(usual.to_numpy(), (1, blur), mode="wrap")
    cells = table.index.get_indexer(turn), table.columns.get_indexer(phase)
    return np.asarray((blurred - blurred.mean(axis=1, keepdims=True))[cells])


def _by_turn(effect: Floats, turn: np.ndarray, phase: np.ndarray) -> pd.DataFrame:
    return pd.Series(effect).groupby([turn, phase]).median().unstack()
