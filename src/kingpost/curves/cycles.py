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
    turn, phase = np.divmod(np.rint((times - times[0]) / period * phases).astype(int), phases)
    mean = _mean_over(times, values, period)
    # A smooth cycle shows in the values. A sharp one shows in their changes, even amid events.
    signs = values - mean, np.diff(values, prepend=values[0])
    if not any(_repeats(sign, turn, phase, _NEGLIGIBLE * np.ptp(values)) for sign in signs):
        return None

    def adjust(scales: bool) -> Floats:
        # A sharp event smears the mean over a period, so later passes follow the curve closely.
        trend = mean
        for _ in range(4):
            effect = values / np.where(trend > 0, trend, np.nan) - 1 if scales else values - trend
            pattern = _pattern(effect, turn, phase, blur)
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
    area = cumulative_trapezoid(values, times, initial=0)
    first = np.clip(times - period / 2, times[0], times[-1] - period)
    return np.asarray(
        (np.interp(first + period, times, area) - np.interp(first, times, area)) / period
    )


def _repeats(effect: Floats, turn: np.ndarray, phase: np.ndarray, least: float) -> bool:
    """Whether each turn of the cycle foretells the next, by enough to matter."""
    table = _by_turn(effect, turn, phase)
    table = table.sub(table.median(axis=1), axis=0)  # A slope that lasts is not a cycle.
    cells = table.to_numpy()
    pairs = pd.DataFrame({"before": cells[:-1].ravel(), "after": cells[1:].ravel()}).dropna()
    if len(pairs) < 12 or table.median().abs().quantile(0.9) <= least:
        return False
    # Ranks, because one event can outweigh all the ordinary turns, or fake a cycle with another.
    by_rank, by_size = (pairs.corr(method).iloc[0, 1] for method in ("spearman", "pearson"))
    sure = max(by_rank, by_size) > 3.2 / np.sqrt(len(pairs))
    return bool(sure and by_rank > _MUST_EXPLAIN)


def _pattern(effect: Floats, turn: np.ndarray, phase: np.ndarray, blur: int) -> Floats:
    """Each row's usual effect: the median for its phase over the neighbouring turns."""
    table = _by_turn(effect, turn, phase)
    usual = table.rolling(_TURNS_POOLED, center=True, min_periods=1).median().fillna(0)
    blurred = median_filter(usual.to_numpy(), (1, blur), mode="wrap")
    cells = table.index.get_indexer(turn), table.columns.get_indexer(phase)
    return np.asarray((blurred - blurred.mean(axis=1, keepdims=True))[cells])


def _by_turn(effect: Floats, turn: np.ndarray, phase: np.ndarray) -> pd.DataFrame:
    return pd.Series(effect).groupby([turn, phase]).median().unstack()
