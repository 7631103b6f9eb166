"""Convert each signal to numbers that can be predicted, with a floor on its noise."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from kingpost.failures.explain.system import LEAST_NORMAL, System
from kingpost.kernels.bins import MOST_STATES
from kingpost.runtime.arrays import Flags, Floats, Integers

BLANK, MOVING, STILL = 0, 1, 2
_RISES_A_RESET = 20  # at least, in a running total
# A reading that never moved gives no estimate of its spread. The floor is these shares of its level
# and of its later range, and falls with each move that is seen.
_OF_LEVEL, _OF_REACH = 0.002, 0.1


class Numbers(NamedTuple):
    """Signals made comparable between normal running and the incident."""

    values: Floats
    """(signals, rows) A reading; a running total's rises; or 1 in a state's commonest value."""
    least: Floats
    """(signals,) The least spread that is credible, given rounding and how seldom it moves."""
    is_total: Flags
    """(signals,)"""
    states: Integers
    """(signals, rows) The code of a state or of one of a reading's few values. Any other reading is
    `MOVING` or `STILL`. A blank is `BLANK`."""


def as_numbers(system: System, normal: Flags) -> Numbers:
    rows = (
        _of_state(row, normal) if is_state else _of_reading(row, normal, system.first)
        for row, is_state in zip(
            _rounded_alike(system.values, normal), system.is_state, strict=True
        )
    )
    return Numbers(*map(np.array, zip(*rows, strict=True)))


def _of_state(row: Floats, normal: Flags) -> tuple[Floats, float, bool, Integers]:
    states = _coded(row)
    commonest = np.bincount(states[normal & (states != BLANK)], minlength=1).argmax()
    return np.where(states == BLANK, np.nan, states == commonest), 1 / 2, False, states


def _of_reading(row: Floats, normal: Flags, first: int) -> tuple[Floats, float, bool, Integers]:
    steps = _steps(row, first)
    rises, falls = int(np.sum(steps[normal] > 0)), int(np.sum(steps[normal] < 0))
    level = np.nan_to_num(np.fmin.reduce(np.abs(row[normal])))
    is_count = not (row[normal] % 1 > 0).any()
    if is_total := rises > max(2 if is_count else LEAST_NORMAL, _RISES_A_RESET * falls):
        # A counter's level is arbitrary. A creeping gauge's level sets its noise floor.
        level *= not is_count
        row = np.where(steps < -np.abs(row), row, steps)  # One that halves has begun again from 0.
        steps = _steps(row, first)
    usual = row[normal & np.isfinite(row)]
    distinct = np.unique(usual)
    least = max(_least_spread(row, usual, distinct), _OF_LEVEL * level / (1 + rises + falls))
    if 1 < len(distinct) <= MOST_STATES:
        return row, least, is_total, _coded(row)
    still = np.abs(steps) <= least * (len(distinct) == 1)
    return row, least, is_total, np.where(np.isnan(row), BLANK, np.where(still, STILL, MOVING))


def _coded(row: Floats) -> Integers:
    return np.where(np.isnan(row), BLANK, STILL + 1 + pd.factorize(row)[0])


def _steps(row: Floats, first: int) -> Floats:
    """The change per row since the last value. Each log's first value copies the next change."""
    steps, read = np.full(len(row), np.nan), np.flatnonzero(np.isfinite(row))
    for rows in np.split(read, [np.searchsorted(read, first)]):
        changes = np.diff(row[rows]) / np.diff(rows)
        steps[rows] = np.r_[changes[:1], changes] if len(changes) else 0
    return steps


def _least_spread(row: Floats, usual: Floats, distinct: Floats) -> float:
    """A floor on a reading's noise: half its resolution, or more if it has seldom moved."""
    steps, known = np.abs(np.diff(usual)), row[np.isfinite(row)]
    if len(moves := steps[steps > 0]):
        resting = 1 - len(moves) / len(steps)
        step = max(np.diff(distinct).min(), resting and resting**2 * np.median(moves))
    else:
        step = np.diff(np.unique(known)).min(initial=1)
    reach = np.ptp(known) if len(known) and len(moves) <= MOST_STATES else 0
    return float(max(step / 2, _OF_REACH * reach / (1 + len(moves)) ** 2))


def _rounded_alike(values: Floats, normal: Flags) -> Floats:
    """Round each signal to the same decimals in normal running and after it: the fewer.

    A signal with few values may not show all its decimals. It is rounded only if the typical
    signal's decimals differ too, and to no fewer than those.
    """
    places, usual, is_varied = [], [], []
    for part in (values[:, normal], values[:, np.flatnonzero(normal)[-1] + 1 :]):
        shown = [pd.unique(row[np.isfinite(row)])[: MOST_STATES + 1].tolist() for row in part]
        found = np.array([max(map(_decimals, few), default=0) for few in shown])
        counts = np.array([len(few) for few in shown])
        others = found[(counts > 1) & (found > 0)]
        usual.append(np.median(others) if len(others) else np.inf)
        is_varied.append(counts > MOST_STATES)
        places.append(np.where(is_varied[-1], found, np.maximum(found, usual[-1])))
    rounded, fewer = values.copy(), np.min(places, axis=0)
    differ = (places[0] != places[1]) & (fewer < np.finfo(float).precision)
    differ &= np.all(is_varied, axis=0) | (is_varied[np.argmax(usual)] & (usual[0] != usual[1]))
    for signal in np.flatnonzero(differ):
        rounded[signal] = values[signal].round(int(fewer[signal]))
    return rounded


def _decimals(value: float) -> int:
    digits, _, power = repr(value).partition("e")
    return max(len(digits.partition(".")[2].rstrip("0")) - int(power or 0), 0)
