"""Columns that say nothing of the system: constants, row numbers, identifiers and dates."""

import numpy as np
import pandas as pd

from kingpost.files.names import words
from kingpost.kernels.bins import MAX_CATEGORIES
from kingpost.records.rows import Rows
from kingpost.records.times import holds_clock_times, holds_dates
from kingpost.runtime.arrays import Array, Floats

_IDENTIFYING = words("column id index record row seq serial udi uid unnamed")
_GLANCE = 1000
_ENOUGH = 10


def why_not_an_input(name: str, column: pd.Series, rows: Rows) -> str | None:
    """Why a column, in the table's own order, is set aside; None if it is a real input."""
    if column.dtype.kind not in "biuf":
        return _of_text(column)
    values = column.to_numpy()
    low, high = np.fmin.reduce(values), np.fmax.reduce(values)
    if low != low:
        return "empty"
    if low == high:
        return _constant(column)
    # Whatever counts rows or time takes many values, even over a few rows.
    varied = len(pd.unique(values[rows.order[:_GLANCE]])) >= _ENOUGH
    return _of_many_numbers(name, values, rows) if varied else None


def _constant(column: pd.Series) -> str:
    return "constant where it is not empty" if column.hasnans else "constant"


def _of_text(column: pd.Series) -> str | None:
    distinct, filled = column.nunique(), column.count()
    if distinct < 2:
        return _constant(column) if distinct else "empty"
    if holds_dates(column) or holds_clock_times(column):
        return "dates or times"
    if distinct == filled >= _ENOUGH or distinct > max(filled / 2, MAX_CATEGORIES):
        return "identifier"
    return None


def _of_many_numbers(name: str, values: Array, rows: Rows) -> str | None:
    """Why a column of many distinct numbers is set aside, if it is.

    A count rises evenly and never falls. Wear resets, and a drifting reading is uneven.
    """
    for part in (slice(_GLANCE), slice(None)):
        within = np.diff(rows.series[part]) == 0
        steps = np.diff(values[rows.order[part]].astype(np.float64))[within]
        if not (_is_even(steps) or _is_even(np.diff(values[part].astype(np.float64)))):
            break
    else:
        return "row number"
    glance = values[:_GLANCE]
    if (glance != np.round(glance)).any() or len(pd.unique(glance)) < len(glance):
        return None
    if len(pd.unique(values)) < len(values):
        return None
    if float(values.max()) - float(values.min()) == len(values) - 1:
        return "row number"
    return "identifier" if words(name) & _IDENTIFYING else None


def _is_even(steps: Floats) -> bool:
    """Whether steps all go one way and are nearly all alike. Rows may have been deleted."""
    if len(steps) < _ENOUGH - 1 or not ((steps > 0).all() or (steps < 0).all()):
        return False
    return bool(np.isclose(steps, np.median(steps), rtol=1e-3, atol=0).mean() >= 0.9)
