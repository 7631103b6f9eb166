"""What a signal's past says in each row, for a model of what comes next. No later row is used."""

from typing import NamedTuple

import numpy as np

from kingpost.kernels.bins import MISSING, Bins
from kingpost.kernels.jit import routine
from kingpost.runtime.arrays import Codes, Floats, Integers

_FIRST_ROWS = 25  # of a unit, which show its level when new


class Spans(NamedTuple):
    """In rows: those of three exponential means, and that for which an event counts as recent."""

    fast: float
    middle: float
    slow: float
    recent: float


def trend_features(
    bins: Bins, codes: Codes, firsts: Integers, rows: Integers, spans: Spans
) -> Floats:
    """(features, rows) for some rising rows. `firsts` has the first row of each one's unit.

    A reading has its level, and its drift since the unit was new and over the slow span. A flag has
    how recent and how frequent it is. A category is only itself. A blank holds the last value.
    """
    is_flag = bins.edges is None or len(bins) <= 2
    values = np.full(MISSING + 1, np.nan)
    values[: len(bins)] = np.arange(len(bins)) if is_flag else bins.values
    found = np.empty((6, len(rows)))
    _smooth(codes, values, firsts, rows, 2 / (np.array(spans[:3]).clip(1) + 1), found)
    now, fast, middle, slow, new, since = found
    if not is_flag:
        return np.array([now, fast, fast - new, middle - new, fast - slow, middle - slow])
    if len(bins) > 2:
        return now[None]
    return np.array([now, since < spans.recent, since.clip(max=4 * spans.recent), slow])


@routine
def _smooth(
    codes: Codes, values: Floats, firsts: Integers, rows: Integers, rates: Floats, found: Floats
) -> None:
    """Fill in the value, its three means, its mean when new, and the rows since it was not zero."""
    unit, row, count, last = -1, 0, 0, -np.inf
    now = fast = middle = slow = new = np.nan
    for i in range(rows.size):
        if firsts[i] != unit:
            unit, row, count, last = firsts[i], firsts[i], 0, -np.inf
            now = fast = middle = slow = new = np.nan
        while row <= rows[i]:
            value = values[codes[row]]
            if value == value:
                if not count:
                    fast = middle = slow = new = value
                count += 1
                # Until it has its span of rows, an exponential mean is a plain one.
                now, share = value, 1 / count
                fast += max(rates[0], share) * (value - fast)
                middle += max(rates[1], share) * (value - middle)
                slow += max(rates[2], share) * (value - slow)
                new += share * (value - new) if count <= _FIRST_ROWS else 0.0
                last = row if value else last
            row += 1
        found[0, i], found[1, i], found[2, i], found[3, i] = now, fast, middle, slow
        found[4, i], found[5, i] = new, rows[i] - last
