"""Spot columns that give the answer away because they are the performance in another form.

Columns are (rows, columns) and the performance (rows,), both NaN where missing.
"""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from kingpost.recovery.compare.protocol import Floats
from kingpost.recovery.merit import unit_columns

_COPY = 0.999  # leaves room for rounding
_ECHO = 0.95
# One large shock makes its own indicator correlate almost perfectly with the change. Ranks must
# agree as well, and an indicator's do not.
_RANKS = 0.9
_FEWEST_ROWS = 5


def restates(columns: Floats, performance: Floats, after_gap: NDArray[np.bool_]) -> list[bool]:
    """Which columns are the performance, its change or its growth, in any units.

    A copy that is one row early or late counts too.
    """
    before = np.r_[np.nan, performance[:-1]]
    with np.errstate(all="ignore"):
        changes = [performance - before, performance / before, np.log(performance / before)]
        forms = [performance, np.log(performance), *changes]
    if after_gap.any():  # the column may have been worked out before rows were lost
        beside_gap = after_gap | np.roll(after_gap, -1)
        forms += [np.where(beside_gap, np.nan, form) for form in forms]
    return [
        any(
            _agree(x, y, _COPY)
            for form in forms
            for x, y in [(column, form), (column[1:], form[:-1]), (column[:-1], form[1:])]
        )
        for column in columns.T
    ]


def echoes(columns: Floats, performance: Floats) -> list[bool]:
    """Which columns rise and fall with the performance, as a second measure of it would."""
    return [_agree(np.diff(column), np.diff(performance), _ECHO) for column in columns.T]


def _agree(x: Floats, y: Floats, least: float) -> bool:
    known = np.isfinite(x) & np.isfinite(y)
    pairs = np.array([x[known], y[known]]).T
    return (
        len(pairs) >= max(_FEWEST_ROWS, len(y) / 3)
        and _correlation(pairs) >= least
        and _correlation(pd.DataFrame(pairs).rank().to_numpy()) >= _RANKS
    )


def _correlation(pairs: Floats) -> float:
    return abs(float(unit_columns(pairs).prod(axis=1).sum()))
