"""Spot columns that give the answer away because they are the performance in another form.

Columns are (rows, columns) and the performance (rows,), both NaN where missing.
"""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from kingpost.curves.noise import Floats
from kingpost.tables import Curve

_COPY = 0.999  # leaves room for rounding
_ECHO = 0.95
# One large shock makes its own indicator correlate almost perfectly with the change. Ranks must
# agree as well, and an indicator's do not.
_RANKS = 0.9
_FEWEST_ROWS = 5
_MOST_CURVES = 15


def restating(curves: Sequence[Curve]) -> list[int]:
    """The covariates that restate or echo the performance, over all curves or within most.

    Within a curve, customers out restate the share served, though each county has its own total.
    """
    longest = sorted(curves, key=lambda curve: -np.isfinite(curve.performance).sum())
    tables = [np.c_[curve.performance, curve.covariates] for curve in longest[:_MOST_CURVES]]
    found = np.mean([_gives_away(table) for table in tables], axis=0) > 0.5
    if len(tables) > 1:
        between = np.full((1, tables[0].shape[1]), np.nan)
        found |= _gives_away(np.vstack([rows for table in tables for rows in (table, between)]))
    return np.flatnonzero(found).tolist()


def _gives_away(table: Floats) -> NDArray[np.bool_]:
    performance, columns = table[:, 0], table[:, 1:]
    copies = restates(columns, performance, np.zeros(len(table), bool))
    return np.asarray(np.logical_or(copies, echoes(columns, performance)))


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
    if not np.ptp(pairs, axis=0).all():
        return 0.0
    return abs(float(np.corrcoef((pairs / np.abs(pairs).max(axis=0)).T)[0, 1]))
