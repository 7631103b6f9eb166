"""Seasonal adjustment: daily, weekly and yearly cycles, so that a weekend is not an event."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.ndimage import median_filter, minimum_filter1d

from kingpost.curves.correlation import correlation, rank_correlation
from kingpost.runtime.arrays import Flags, Floats, Integers

CALENDAR = {"daily": 1.0, "weekly": 7.0, "yearly": 365.25}
"""Periods in days."""

_FEWEST_TURNS = 2.9
_TURNS_POOLED = 15  # A pattern may drift, as commuting did after 2020.
_MOST_PHASES = 2016  # A week in five-minute steps.
_MUST_EXPLAIN = 0.3
_BETTER = 0.9
_NEGLIGIBLE = 0.005  # Of the curve's range.
_ROUNDING = 1e-9
_CLOSED = 0.05  # Below this share of the average, a row says nothing of performance.


class Pattern(NamedTuple):
    """What the calendar does to each row: observed = adjusted × factor + offset."""

    factor: Floats
    offset: Floats

    @classmethod
    def none(cls, rows: int) -> "Pattern":
        return cls(np.ones(rows), np.zeros(rows))

    @classmethod
    def of(cls, effect: Floats, scales: bool) -> "Pattern":
        """`effect` is a share of the level if it `scales`, and otherwise an amount."""
        none = cls.none(len(effect))
        return (
            none._replace(factor=(1 + effect).clip(0)) if scales else none._replace(offset=effect)
        )

    @property
    def is_open(self) -> Flags:
        return self.factor > _CLOSED

    def remove(self, times: Floats, values: Floats) -> Floats:
        """The values without the pattern.

        Rows when the system is closed say nothing, and are filled in from their neighbours.
        """
        is_open = self.is_open
        adjusted = (values - self.offset)[is_open] / self.factor[is_open]
        return adjusted if is_open.all() else np.interp(times, times[is_open], adjusted)

    def restore(self, adjusted: Floats | float) -> Floats:
        return adjusted * self.factor + self.offset

    def then(self, inner: "Pattern") -> "Pattern":
        """This pattern, and one that was found after it had been removed."""
        return Pattern(self.factor * inner.factor, self.restore(inner.offset))


class Cycle(NamedTuple):
    """One seasonal cycle, as it can be carried into the future."""

    name: str
    period: float
    phases: int
    scales: bool
    seen: Floats
    """The phases that the curve has rows at."""
    latest: Floats
    """The effect at each of those, in the last turns."""


class Seasonality(NamedTuple):
    """A curve taken apart into its cycles and the rest."""

    adjusted: Floats
    """The curve as on an average day."""
    pattern: Pattern
    cycles: tuple[Cycle, ...]

    def about(self, usual: float, normal: float) -> "Seasonality":
        """As on a working day, if that is nearer than an average one to a `normal` that was given.

        `usual` is the adjusted curve's own normal.
        """
        adjusted, pattern = self.adjusted, self.pattern
        working = [float(np.median(c.latest[c.latest >= 0])) for c in self.cycles]
        day, cycles = Pattern.none(1), []
        for cycle, effect in zip(self.cycles, working, strict=True):
            day = day.then(Pattern.of(np.array([effect]), cycle.scales))
            latest = (cycle.latest - effect) / (1 + effect * cycle.scales)
            cycles.append(cycle._replace(latest=latest))
        if abs(day.restore(usual)[0] - normal) >= abs(usual - normal):
            return self
        back = Pattern(1 / day.factor, -day.offset / day.factor)
        return Seasonality(day.restore(adjusted), pattern.then(back), tuple(cycles))


def find_seasonality(
    times: Floats,
    values: Floats,
    periods: Mapping[str, float],
    local: Floats | None = None,
    *,
    harm: bool = False,
) -> Seasonality:
    """Take out those of `periods` that the curve really has.

    A cycle adds to the curve or, if that fits better and the curve is never negative, scales it.
    It never scales `harm`: a storm is no smaller for coming at a quiet hour.
    It follows `local`, the same times by the wall clock, where daylight saving makes that differ.
    """
    found = Seasonality(values, Pattern.none(len(values)), ())
    if len(values) < 12:
        return found
    step = float(np.median(np.diff(times)))
    for name, period in periods.items():
        if period < 3.5 * step or times[-1] - times[0] < _FEWEST_TURNS * period:
            continue
        phases = min(round(period / step), _MOST_PHASES)
        turns = _Turns.of(times if local is None else local, period, phases)
        if one := _without(times, found.adjusted, turns, name, period, phases, harm):
            pattern = found.pattern.then(one.pattern)
            found = Seasonality(one.adjusted, pattern, found.cycles + one.cycles)
            if [cycle.name for cycle in found.cycles] == ["daily", "weekly"]:
                # The week's pattern holds each day's. Fitted as a correction to a daily pattern, it
                # would multiply what a run of holidays does to that, which pools only a fortnight.
                daily = found.cycles[0]._replace(latest=np.zeros(len(found.cycles[0].seen)))
                if week := _without(times, values, turns, name, period, phases, harm):
                    found = week._replace(cycles=(daily, *week.cycles))
    return found


def carry_on(cycles: Iterable[Cycle], local: Floats) -> Pattern:
    """The pattern at later times, counted from the same start as the curve's."""
    pattern = Pattern.none(len(local))
    for cycle in cycles:
        phase = np.rint(local / cycle.period * cycle.phases)
        effect = np.interp(phase, cycle.seen, cycle.latest, period=cycle.phases)
        pattern = pattern.then(Pattern.of(effect, cycle.scales))
    return pattern


def _without(
    times: Floats,
    values: Floats,
    turns: "_Turns",
    name: str,
    period: float,
    phases: int,
    harm: bool,
) -> Seasonality | None:
    mean = _mean_over(times, values, period)
    # A smooth cycle shows in the values. A sharp one shows in their changes, even amid events.
    signs = values - mean, np.diff(values, prepend=values[0])
    if not any(_repeats(turns.table(sign), _NEGLIGIBLE * np.ptp(values)) for sign in signs):
        return None
    blur = phases // 48 * 2 + 1 if name == "yearly" else 1  # Holidays move from year to year.

    def adjust(scales: bool) -> Seasonality:
        # A sharp event smears the mean over a period, so later passes follow the curve closely.
        trend = mean
        for _ in range(4):
            effect = values / np.where(trend > 0, trend, np.nan) - 1 if scales else values - trend
            usual = _usual_effects(effect, turns, blur, scales)
            pattern = Pattern.of(usual[turns.turn, turns.phase], scales)
            adjusted = pattern.remove(times, values)
            trend = median_filter(adjusted, phases // 2 * 2 + 1, mode="nearest")
        cycle = Cycle(name, period, phases, scales, turns.seen, usual[-1])
        return Seasonality(adjusted, pattern, (cycle,))

    def what_is_left(curve: Floats) -> float:
        return float(np.abs(curve - _mean_over(times, curve, period)).mean())

    best = adjust(scales=False)
    if values.min() >= 0 and not harm:
        scaled = adjust(scales=True)
        no_worse = what_is_left(best.adjusted) + _ROUNDING * np.ptp(values)
        if best.adjusted.min() < 0 or no_worse >= _BETTER * what_is_left(scaled.adjusted):
            best = scaled
    # Taking out a cycle that is not there leaves the curve no flatter, or adds kinks to it.
    kinks, kinks_before = np.abs(np.diff(best.adjusted, 2)), np.abs(np.diff(values, 2)).sum()
    flatter = what_is_left(best.adjusted) < _BETTER * what_is_left(values)
    helps = flatter or kinks.sum() < _BETTER * kinks_before
    # Scaling magnifies the noise of the quiet hours, which is no sign of a false cycle.
    unmagnified = kinks @ minimum_filter1d(best.pattern.factor, 3)[1:-1].clip(max=1)
    return best if helps and _BETTER * unmagnified <= kinks_before else None


def _mean_over(times: Floats, values: Floats, period: float) -> Floats:
    area = np.append(0, np.cumsum(np.diff(times) * (values[1:] + values[:-1]) / 2))
    first = np.clip(times - period / 2, times[0], times[-1] - period)
    return np.asarray(
        (np.interp(first + period, times, area) - np.interp(first, times, area)) / period
    )


class _Turns(NamedTuple):
    """Where each row lies in a table of the cycle's turns and phases."""

    turn: Integers
    phase: Integers
    seen: Floats
    """The phase of each of the table's columns."""

    @classmethod
    def of(cls, times: Floats, period: float, phases: int) -> "_Turns":
        turn, phase = np.divmod(np.rint(times / period * phases), phases)
        seen, column = np.unique(phase, return_inverse=True)
        return cls(np.unique(turn, return_inverse=True)[1], column, seen)

    def table(self, effect: Floats) -> Floats:
        """(turns, phases) the median in each cell; NaN where there is none."""
        table = np.full((self.turn.max() + 1, self.phase.max() + 1), np.nan)
        cells = self.turn * table.shape[1] + self.phase
        if not np.diff(cells).all():
            effect = pd.Series(effect).groupby(cells).transform("median").to_numpy()
        table[self.turn, self.phase] = effect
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
    """The median of each row. NumPy's `nanmedian` takes ten times as long on a small table."""
    ordered, known, rows = np.sort(table), np.isfinite(table).sum(axis=1), np.arange(len(table))
    return np.asarray((ordered[rows, (known - 1) // 2] + ordered[rows, known // 2]) / 2)


def _usual_effects(effect: Floats, turns: _Turns, blur: int, scales: bool) -> Floats:
    """(turns, phases) The median for each phase over the neighbouring turns, about their mean."""
    table = pd.DataFrame(turns.table(effect))
    usual = table.rolling(_TURNS_POOLED, center=True, min_periods=1).median().fillna(0)
    blurred = median_filter(usual.to_numpy(), (1, blur), mode="wrap")
    mean = blurred.mean(axis=1, keepdims=True)
    # Dividing keeps a closed day at exactly nothing.
    return np.asarray((blurred - mean) / (np.maximum(1 + mean, _CLOSED) if scales else 1))
