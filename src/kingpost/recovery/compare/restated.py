"""Spot columns that give the answer away because they are the performance in another form."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from kingpost.recovery.merit import unit_columns

Floats = NDArray[np.float64]

_COPY = 0.999  # leaves room for rounding
_ECHO = 0.95
# One large shock makes its own indicator correlate almost perfectly with the change. Ranks must
# agree as well, and an indicator's do not.
_RANKS = 0.9
_FEWEST_ROWS = 5


def restates(columns: Floats, performance: Floats) -> NDArray[np.bool_]:
    """Which columns are the performance, its change or its growth, in any units.

    A copy that is one row early or late counts too.
    """
    change = np.r_[np.nan, np.diff(performance)]
    with np.errstate(all="ignore"):
        log = np.log(performance)
        growth = change / np.r_[np.nan, performance[:-1]]
        forms = [performance, log, change, growth, np.r_[np.nan, np.diff(log)]]
    found = np.zeros(columns.shape[1], bool)
    for form in forms:
        for x, y in (columns, form), (columns[1:], form[:-1]), (columns[:-1], form[1:]):
            found |= _agree(x, y, _COPY)
    return found


def echoes(columns: Floats, performance: Floats) -> NDArray[np.bool_]:
    """Which columns rise and fall with the performance, as a second measure of it would."""
    return _agree(np.diff(columns, axis=0), np.diff(performance), _ECHO)


def _agree(x: Floats, y: Floats, least: float) -> NDArray[np.bool_]:
    known = np.isfinite(y)
    if known.sum() < max(_FEWEST_ROWS, len(y) / 2):
        return np.zeros(x.shape[1], bool)
    both = np.c_[y[known], x[known]]
    close = _correlations(both) >= least
    ranks = pd.DataFrame(both[:, np.r_[True, close]]).rank().to_numpy()
    close[close.copy()] = _correlations(ranks) >= _RANKS
    return close


def _correlations(table: Floats) -> Floats:
    """Of the first column with each of the others, without sign."""
    unit = unit_columns(table)
    return np.asarray(np.abs(unit[:, 0] @ unit[:, 1:]))
