"""The model of normal running, and how far each row of each signal departs from it.

A signal has one series of departures for each `View`. All are on a roughly logarithmic (arcsinh)
scale, with a mean of zero in normal running. Those of normal rows are out-of-fold.
"""

from enum import IntEnum, auto
from typing import NamedTuple

import numpy as np

from kingpost.failures.explain.numbers import Numbers, as_numbers
from kingpost.failures.explain.prediction import (
    RIDGE,
    by_one_another,
    by_the_clock,
    cut_into_folds,
    winsorised,
)
from kingpost.failures.explain.spells import rarity
from kingpost.failures.explain.system import LEAST_NORMAL, System
from kingpost.runtime.arrays import Array, Flags, Floats, Integers, Singles, quotient

_TAIL = 3  # A state that is 1,000 times as rare counts as a reading that is 10 times as far.
_FURTHEST = 1 / np.finfo(np.float32).eps  # Beyond it, a glitch would swamp the arithmetic.


class View(IntEnum):
    """A way of predicting a signal."""

    LEVEL = 0
    """From its mean and its daily and weekly profiles: "the clock"."""
    GIVEN_OTHERS = auto()
    """From the clock, and the signals of other components that go with it."""
    GIVEN_CAUSES = auto()
    """From the clock, and its direct causes or, with no graph, the signals that it follows."""
    SPREAD = auto()
    """The size of its departure from the clock, whatever the sign."""
    JITTER = auto()
    """The size of its step from the row before."""
    SPELL = auto()
    """From how long it usually stays in one state, at one value, or blank."""


class Departures(NamedTuple):
    """Every signal's departures from the model of normal running."""

    series: Singles
    """(views, signals, rows)"""
    least: Floats
    """(views, signals) The least departure in a single row that rounding cannot account for."""
    unit: Floats
    """(views, signals) For the first three views, the change in a reading that counts as 1."""
    partner: Integers
    """(views, signals) The other signal that does most to predict it, or -1."""
    expected: Floats
    """(signals, rows) What the clock predicts."""
    numbers: Numbers
    normal: Flags
    """(rows,) Those that the model was fitted to."""


def find_departures(system: System, normal: Flags) -> Departures:
    numbers, fold = as_numbers(system, normal), cut_into_folds(normal)
    values, seen = _filled(numbers.values, normal)
    series = np.empty((len(View), *values.shape), np.float32)
    least, unit = np.ones((2, *series.shape[:2]))
    partner = np.full(series.shape[:2], -1)

    def standardised(
        view: View, residual: Array, floor: Floats, doubt: Array | float = 0
    ) -> Singles:
        """Residuals less their normal median, over their mean absolute deviation plus `doubt`."""
        sample = winsorised(residual[:, normal])
        middle = np.median(sample, axis=1, keepdims=True)
        unit[view] = np.maximum(_mean(np.abs(sample - middle), seen[:, normal]), floor)
        # The more often a signal is blank, the less a single value of it can show.
        least[view] = np.maximum(floor / unit[view], 1 - seen[:, normal].mean(axis=1))
        scaled = (residual - middle) / (unit[view, :, None] + doubt) * seen
        return np.asarray(scaled.clip(-_FURTHEST, _FURTHEST), np.float32)

    def spells(states: Array) -> Floats:
        return np.maximum(rarity(states.astype(np.int64), normal, system.first) / _TAIL - 1, 0)

    expected = by_the_clock(values, system.seconds, fold)
    level = standardised(View.LEVEL, values - expected, numbers.least)
    series[View.LEVEL], floor = np.arcsinh(level), np.maximum(least[View.LEVEL], RIDGE)
    regressions = by_one_another(system, level, fold)
    for view, given in zip((View.GIVEN_OTHERS, View.GIVEN_CAUSES), regressions, strict=True):
        series[view] = np.arcsinh(standardised(view, given.residual, floor, given.doubt))
        partner[view], unit[view] = given.partner, unit[view] * unit[View.LEVEL]
        # A state is judged by how long it is other than predicted.
        for signal in np.flatnonzero(system.is_state):
            is_other = seen[signal] & (np.abs(given.residual[signal]) > floor[signal])
            series[view, signal], least[view, signal] = spells(is_other) * is_other, 1
    series[View.SPREAD] = _sizes(level, seen, least[View.LEVEL], normal)
    paired = seen & np.roll(seen, 1, axis=1)
    paired[:, [0, system.first]] = False
    series[View.JITTER] = _sizes(
        level - np.roll(level, 1, axis=1), paired, least[View.LEVEL], normal
    )
    series[View.SPELL] = [spells(states) for states in numbers.states]
    series[:, system.is_listed] = 0
    series -= series.mean(axis=-1, keepdims=True, where=normal)
    return Departures(series, least, unit, partner, expected, numbers, normal)


def _filled(values: Floats, normal: Flags) -> tuple[Floats, Flags]:
    """The values with blanks filled, and a mask of those that count as observed.

    A value is carried forward for the signal's usual time between readings. A longer blank is
    judged only in the `SPELL` view, as is a signal with too few values in normal running.
    """
    seen, values, rows = np.isfinite(values), values.copy(), np.arange(len(normal))
    for signal in np.flatnonzero(~seen.all(axis=1)):
        read = np.flatnonzero(seen[signal] & normal)
        if len(read) < LEAST_NORMAL // 2:
            values[signal], seen[signal] = 0, False
            continue
        latest = np.maximum.accumulate(np.where(seen[signal], rows, -len(rows)))
        seen[signal] = rows - latest < np.median(np.diff(read))
        values[signal] = np.where(
            seen[signal], values[signal, latest], np.median(values[signal, read])
        )
    return values, seen


def _sizes(errors: Singles, seen: Flags, least: Floats, normal: Flags) -> Singles:
    """(signals, rows) The absolute errors relative to their normal mean, on an arcsinh scale."""
    errors, among = np.abs(errors), seen & normal
    sizes = np.arcsinh(2 * quotient(errors, (_mean(errors, among) + least)[:, None]))
    return np.asarray((sizes - _mean(sizes, among)[:, None]) * seen)


def _mean(values: Array, among: Flags) -> Array:
    return quotient((values * among).sum(axis=1), among.sum(axis=1))
