"""Restoration times. `metrics` reads them off a record, and `forecast` off sample paths.

A share is restored when the curve, its noise aside, has first regained that share of its depth.
Shortfalls are (paths, rows), or one path.
"""

import numpy as np

from kingpost.runtime.arrays import Floats, Integers

SHARES = 0.5, 0.9, 0.95, 0.99, 1.0

_WILD = 3  # A reading that stands out by so many times the moves on either side of it.


def without_noise(shortfall: Floats) -> Floats:
    """A centred median of three rows, which leaves a steady fall or recovery as it is."""
    before, own, after = shortfall[..., :-2], shortfall[..., 1:-1], shortfall[..., 2:]
    smoothed = shortfall.copy()
    smoothed[..., 1:-1] = own.clip(np.minimum(before, after), np.maximum(before, after))
    return smoothed


def restoring(shortfall: Floats, outline: Floats) -> tuple[Floats, int]:
    """An event's shortfall with its noise aside but its depth kept, and the row of that depth."""
    lasting, trough = without_noise(outline), _true_trough(shortfall)
    lasting[trough] = shortfall[trough]
    return np.minimum(lasting, lasting[trough]), trough


def _true_trough(shortfall: Floats) -> int:
    """The deepest row of one path, unless that is a single wild reading in a longer event."""
    row = int(shortfall.argmax())
    if 2 <= row < len(shortfall) - 2:
        around = shortfall[row - 2 : row + 3]
        moves = np.abs(around[[1, 3]] - around[[0, 4]])
        beside = around[[1, 3]]
        if around[2] - beside.max() > _WILD * moves.max() and beside.min() > around[2] / 4:
            return int(np.where(np.arange(len(shortfall)) == row, 0, shortfall).argmax())
    return row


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
