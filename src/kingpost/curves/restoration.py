"""Restoration times. `metrics` reads them off a record, and `forecast` off sample paths.

A share is restored when the curve, its noise aside, has first regained that share of its depth.
Shortfalls are (paths, rows), or one path.
"""

import numpy as np
from scipy.ndimage import grey_opening, maximum_filter1d, minimum_filter1d

from kingpost.runtime.arrays import Floats, Integers

SHARES = 0.5, 0.9, 0.95, 0.99, 1.0

_WILD = 3  # A dip that stands out by so many times the moves on either side of it.


def without_noise(shortfall: Floats) -> Floats:
    """A centred median of three rows, which leaves a steady fall or recovery as it is."""
    before, own, after = shortfall[..., :-2], shortfall[..., 1:-1], shortfall[..., 2:]
    smoothed = shortfall.copy()
    smoothed[..., 1:-1] = own.clip(np.minimum(before, after), np.maximum(before, after))
    return smoothed


def restoring(shortfall: Floats, outline: Floats) -> tuple[Floats, int]:
    """An event's shortfall with its noise aside but its depth kept, and the row of that depth."""
    lasting, trough = without_noise(outline), lasting_trough(shortfall, 1)
    lasting[trough] = shortfall[trough]
    return np.minimum(lasting, lasting[trough]), trough


def lasting_trough(shortfall: Floats, brief: int) -> int:
    """The deepest row of one event, leaving out wild dips within it of up to `brief` rows."""
    lasting = grey_opening(shortfall, (brief + 1,), mode="nearest")
    around = 2 * brief + 3
    moves = maximum_filter1d(lasting, around) - minimum_filter1d(lasting, around)
    wild = (shortfall - lasting > _WILD * moves) & (_WILD * lasting > shortfall)
    return int(np.where(wild, lasting, shortfall).argmax())


def first_reached(
    times: Floats, shortfall: Floats, limit: Floats | float, trough: Integers | int
) -> Floats:
    """When each path first comes within its `limit` after its `trough` row; infinite if never.

    Between rows, the path is a straight line.
    """
    shortfall = np.atleast_2d(shortfall)
    within = shortfall <= np.reshape(limit, (-1, 1))
    within &= np.arange(len(times)) > np.reshape(trough, (-1, 1))
    path, row = np.arange(len(shortfall)), within.argmax(axis=1)
    above, below = shortfall[path, row - 1] - limit, limit - shortfall[path, row]
    share = np.divide(below, above + below, out=np.ones(len(row)), where=(above > 0) & (below >= 0))
    return np.where(within[path, row], times[row] - share * (times[row] - times[row - 1]), np.inf)
