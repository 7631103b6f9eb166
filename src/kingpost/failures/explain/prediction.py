"""Predict signals from the clock, and from one another.

Normal running is cut into `FOLDS` parts, and each is predicted from the others. Every other row is
in one more fold, which is predicted from them all.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.ndimage import gaussian_filter1d
from scipy.sparse import csr_array

from kingpost.failures.explain.system import System
from kingpost.runtime.arrays import Array, Flags, Floats, Integers, Singles, quotient
from kingpost.runtime.spans import DAY, HOUR, MINUTE, WEEK

FOLDS = 4
RARE = 0.01
"""The share of a reading's normal values, at either end, that is outside its normal range."""
RIDGE = 0.01
"""The ridge penalty, as a share of a predictor's variance. It also floors a residual's spread."""
_SLOT = 5 * MINUTE
_CYCLES = (DAY, HOUR / 2), (WEEK, HOUR), (DAY, MINUTE)  # periods, and widths of smoothing
_PREDICTORS = 6
_SLOPE_ERROR = 0.3  # of a slope, beyond the range in which it was fitted


class Regression(NamedTuple):
    """The residuals of each signal's regression on some others."""

    residual: Singles
    """(signals, rows)"""
    doubt: Singles
    """(signals, rows) The extrapolation error, where predictors are outside their normal range."""
    partner: Integers
    """(signals,) The weightiest predictor, or -1 if there is none."""


def cut_into_folds(normal: Flags) -> Integers:
    """(rows,) Each row's fold: contiguous blocks of normal rows, and `FOLDS` for all others."""
    return np.where(normal, (np.cumsum(normal) - 1) * FOLDS // normal.sum(), FOLDS)


def winsorised(values: Array) -> Array:
    """Each row clipped to its normal range, so that a spike bends no fit."""
    ranked, ends = np.sort(values), int(RARE * values.shape[1])
    return np.asarray(values.clip(ranked[:, [ends]], ranked[:, [-1 - ends]]))


def by_the_clock(values: Floats, seconds: Floats | None, fold: Integers) -> Floats:
    """(signals, rows) The mean, plus a profile for each cycle that normal running has twice.

    A profile is shrunk by its slope on the folds that it was not fitted to.
    """
    normal = fold < FOLDS
    left = winsorised(values[:, normal])
    expected = np.repeat(left.mean(axis=1, keepdims=True), len(fold), axis=1)
    left -= expected[:, :1]
    for period, width in _CYCLES:
        if seconds is None or np.ptp(seconds[normal]) < 2 * period:
            continue
        slots = int(period // _SLOT)
        cell = fold * slots + np.rint(seconds / _SLOT).astype(int) % slots
        places = cell[normal], np.arange(left.shape[1])
        members = csr_array((np.ones(left.shape[1]), places), ((FOLDS + 1) * slots, left.shape[1]))
        sums = (members @ np.vstack([left, members.data]).T).reshape(FOLDS + 1, slots, -1)
        sums = gaussian_filter1d(sums.sum(axis=0) - sums, width / _SLOT, axis=1, mode="wrap")
        profile = quotient(sums[..., :-1], sums[..., -1:]).reshape(-1, len(values))[cell].T
        held_out = profile[:, normal]
        slope = quotient((held_out * left).sum(axis=1), (held_out**2).sum(axis=1)).clip(0, 1)
        expected += slope[:, None] * profile
        left -= slope[:, None] * held_out
    return np.asarray(expected)


def by_one_another(system: System, level: Singles, fold: Integers) -> Iterator[Regression]:
    """Ridge regressions on the most correlated signals: first among all, then among causes."""
    sample = winsorised(level[:, fold < FOLDS])
    centre = sample.mean(axis=1, keepdims=True)
    sample, level = sample - centre, level - centre
    beyond = np.abs(level - level.clip(sample.min(axis=1)[:, None], sample.max(axis=1)[:, None]))
    for chosen, used in _predictors(system, sample):
        columns = np.concatenate([sample[chosen] * used[..., None], sample[:, None]], axis=1)
        parts = np.split(columns, np.searchsorted(fold[fold < FOLDS], range(1, FOLDS + 1)), axis=2)
        grams = np.array([part @ part.swapaxes(1, 2) for part in parts], np.float64)
        grams = grams.sum(axis=0) - grams
        squares = np.einsum("...ii->...i", grams)
        squares += RIDGE * squares[-1] + 1
        slopes = np.linalg.solve(grams[..., :-1, :-1], grams[..., :-1, -1:])[..., 0]
        residual, starts = level.copy(), np.arange(len(level) + 1) * chosen.shape[1]
        for part, weights in enumerate(slopes.astype(np.float32)):
            matrix = csr_array((weights.ravel(), chosen.ravel(), starts), (len(level), len(level)))
            residual[:, fold == part] -= matrix @ level[:, fold == part]
        weightiest = chosen[np.arange(len(level)), np.abs(slopes[-1]).argmax(axis=1)]
        yield Regression(
            residual,
            _SLOPE_ERROR * (abs(matrix) @ beyond),
            np.where(used.any(axis=1), weightiest, -1),
        )


def _predictors(system: System, sample: Singles) -> Iterator[tuple[Integers, Flags]]:
    """For each regression, the (signals, predictors) chosen, and a mask of those to use.

    Predictors belong to other components. With no graph, a signal's causes are those that lead it,
    by the cross-correlation at a lag of one row.
    """
    unit, component = (
        quotient(sample, np.linalg.norm(sample, axis=1, keepdims=True)),
        system.component,
    )
    count, rows = min(_PREDICTORS, len(unit)), unit.shape[1]
    chosen, used = np.empty((2, len(unit), count), np.int64), np.empty((2, len(unit), count), bool)
    causes = system.causes(np.ones(system.components))
    # In blocks, so that memory does not grow as the square of the signals.
    for block in (slice(first, first + rows) for first in range(0, len(unit), rows)):
        alike = (
            np.abs(unit[block] @ unit.T) * (component[block, None] != component) * ~system.is_listed
        )
        if system.links is None:
            is_cause = np.abs(unit[block, 1:] @ unit[:, :-1].T) > np.abs(
                unit[block, :-1] @ unit[:, 1:].T
            )
        else:
            is_cause = causes[component[block]].toarray()[:, component] > 0
        scores = np.array([alike * ~system.is_symptom, alike * is_cause])
        chosen[:, block] = np.argpartition(-scores, count - 1)[..., :count]
        used[:, block] = np.take_along_axis(scores, chosen[:, block], 2) > 2 / np.sqrt(rows)
    return zip(chosen, used, strict=True)
