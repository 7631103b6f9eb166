"""Spot columns that give the answer away because they are the performance in another form.

Columns are (rows, columns) and the performance (rows,), both NaN where missing.
"""

from collections.abc import Sequence

import numpy as np

from kingpost.curves.correlation import correlations, rank_correlation
from kingpost.records.curves import Curve
from kingpost.runtime.arrays import Flags, Floats

_COPY = 0.999  # leaves room for rounding
_MOVES_WITH = 0.95
# One large shock makes its own indicator correlate almost perfectly with the change. Ranks must
# agree as well, and an indicator's do not.
_RANKS = 0.9
_FEWEST_ROWS = 5
_MOST_CURVES = 15
_CELLS = 2**18
_ALL, _EARLIER, _LATER = slice(None), slice(-1), slice(1, None)


def restating(curves: Sequence[Curve]) -> list[int]:
    """The covariates that restate or move with the performance, over all curves or within most.

    Within a curve, customers out restate the share served, though each county has its own total.
    """
    longest = sorted(curves, key=lambda curve: -np.isfinite(curve.performance).sum())
    tables = [np.c_[curve.performance, curve.covariates] for curve in longest[:_MOST_CURVES]]
    found = np.mean([_gives_away(table) for table in tables], axis=0) > 0.5
    if len(tables) > 1:
        between = np.full((1, tables[0].shape[1]), np.nan)
        found |= _gives_away(np.vstack([rows for table in tables for rows in (table, between)]))
    return np.flatnonzero(found).tolist()


def _gives_away(table: Floats) -> Flags:
    performance, columns = table[:, 0], table[:, 1:]
    copies = restates(columns, performance, np.zeros(len(table), bool))
    return np.asarray(np.logical_or(copies, moves_with(columns, performance)))


def restates(columns: Floats, performance: Floats, after_gap: Flags) -> list[bool]:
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
    series, stacked, found = columns.T, np.array(forms), np.zeros(columns.shape[1], bool)
    for own, other in (_ALL, _ALL), (_LATER, _EARLIER), (_EARLIER, _LATER):
        found |= _agree(series[:, own], stacked[:, other], _COPY)
    return list(found.tolist())


def moves_with(columns: Floats, performance: Floats) -> list[bool]:
    """Which columns rise and fall with the performance, as a second measure of it would."""
    return list(_agree(np.diff(columns.T), np.diff(performance)[None], _MOVES_WITH).tolist())


def _agree(series: Floats, forms: Floats, least: float) -> Flags:
    """Which of (series, rows) go closely with any of (forms, rows)."""
    fewest, found = max(_FEWEST_ROWS, forms.shape[1] / 3), np.zeros(len(series), bool)
    batch = max(1, _CELLS // max(forms.size, 1))
    for first in range(0, len(series), batch):
        close = np.abs(correlations(series[first : first + batch, None], forms)) >= least
        for place, form in np.argwhere(close):
            x, y = series[first + place], forms[form]
            enough = np.sum(np.isfinite(x) & np.isfinite(y)) >= fewest
            found[first + place] |= enough and abs(rank_correlation(x, y)) >= _RANKS
    return found
