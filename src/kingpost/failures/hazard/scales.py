"""Time scales (date, age and cycles), and how far a signal follows each.

Time confounds a signal and failures that both follow the clock. So a signal is tested against its
own *profile*: its mean at each phase of a cycle or at each age, or a monotone function of the date.
Only what it adds to that profile counts as evidence.
"""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.optimize import isotonic_regression

from kingpost.failures.timeline import Timeline
from kingpost.runtime.arrays import Array, Floats
from kingpost.runtime.spans import DAY, HOUR, MONTH, WEEK, YEAR

CLOCK, DATE, AGE = "the time of day or week", "the passing of time", "age"
_CELLS, _FOLDS = 288, 8
_LEAST_TURNS = 1.5  # With fewer repeats in the log, a cycle cannot be told from the date.
_DAYS = 7, 24, 48, 60, 96, 144, 288, 1440  # rows: the cycles that a log with no dates may well have


class Scale(NamedTuple):
    """A time scale: the date, a unit's age, or the phase of a cycle."""

    name: str
    phase: Array
    """(rows,) From 0 up to 1."""
    fold: Array
    """(rows,) Rows of one turn of a cycle, or of one unit, share a fold."""
    period: float
    """The number of distinct phases."""
    doubt: float = 0.0
    """The penalty for having guessed its period."""

    def cells(self, most: int) -> tuple[Array, int]:
        """(rows,) Each row's bin of the phase, among at most `most`; and the number of bins."""
        count = min(round(self.period), most)
        return (self.phase * count).astype(int).clip(max=count - 1), count

    def at(self, rows: Array) -> "Scale":
        return self._replace(phase=self.phase[rows], fold=self.fold[rows])

    def profile(self, values: Array, time: Floats) -> Floats:
        """(rows,) Predict `values` from this scale alone, with the rows weighted by `time`.

        The date gets an isotonic regression. Other scales get out-of-fold means, so that a signal's
        one high day is not part of its own profile.
        """
        cells, count = self.cells(_CELLS)
        place = self.fold * np.int64(count) + cells
        totals, weights = (
            np.bincount(place, amounts, _FOLDS * count).reshape(_FOLDS, count)
            for amounts in (values * time, time)
        )
        if self.name != DATE:
            others = (totals.sum(0) - totals).clip(0) / (weights.sum(0) - weights).clip(1e-6)
            return np.asarray(others.ravel()[place])
        weight = weights[0].clip(1e-6)
        means = totals[0] / weight
        fits = [isotonic_regression(means, weights=weight, increasing=up).x for up in (True, False)]
        return np.asarray(min(fits, key=lambda fit: float(weight @ (fit - means) ** 2))[cells])


def list_scales(timeline: Timeline, times: pd.Index, cycles: list[float]) -> list[Scale]:
    """The date first, then age and the cycles. Separate trials have none.

    `times` are the rows' starts, and `cycles` the periods of the signals, in steps.
    """
    if not timeline.memory:
        return []
    position, unit = timeline.position, timeline.unit
    age = timeline.age
    # By rank, so that a long gap in the log takes up no cells.
    dates = np.unique(position, return_inverse=True)[1] if timeline.step else position
    scales = [Scale(DATE, _share(dates), np.zeros(len(unit), np.uint8), _CELLS)]
    if unit[0] != unit[-1]:
        scales.append(
            Scale(AGE, _share(np.sqrt(age)), (unit % _FOLDS).astype(np.uint8), _CELLS / 6)
        )
    for steps, period, doubt in _cycles(timeline, times, cycles):
        if np.ptp(steps) > _LEAST_TURNS * period and period >= 2:
            turn, phase = np.divmod(steps / period + 1e-3 / period, 1)
            fold = (turn % _FOLDS).astype(np.uint8)
            scales.append(Scale(CLOCK, phase.astype(np.float32), fold, period, doubt))
    return scales


def _cycles(
    timeline: Timeline, times: pd.Index, cycles: list[float]
) -> Iterator[tuple[Floats, float, float]]:
    """The rows' times, a period in the same unit, and the cost of having guessed it."""
    steps = timeline.moment
    if timeline.step is None or not isinstance(times, pd.DatetimeIndex):
        yield from ((steps, period, 0) for period in cycles)
        yield from ((steps, day, math.log(len(_DAYS))) for day in _DAYS if day not in cycles)
        return
    seconds = np.asarray((times.tz_localize(None) - pd.Timestamp(0)).total_seconds())
    row = timeline.step.hours * HOUR
    calendar = {(row, HOUR), (row, DAY), (row, WEEK), (max(row, DAY), WEEK), (max(row, DAY), YEAR)}
    yield from ((seconds / size, period / size, 0) for size, period in sorted(calendar))
    if row <= DAY and np.ptp(seconds) > _LEAST_TURNS * MONTH:
        days, day = np.unique(seconds // DAY, return_inverse=True)
        dates = pd.to_datetime(days, unit="D")
        months = 12 * dates.year + dates.month + (dates.day - 1) / dates.days_in_month
        yield np.asarray(31 * months)[day], 31, 0
    yield from ((steps, period, 0) for period in cycles if period * row not in (HOUR, DAY, WEEK))


def _share(values: Array) -> Array:
    return np.asarray((values - values.min()) / (np.ptp(values) or 1), np.float32)
