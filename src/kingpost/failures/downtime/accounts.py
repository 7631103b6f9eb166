"""Counts, hours, cost, MTBF and MTTR by group, with 95% limits.

The figures themselves are exact. The limits say what the same fleet might show over another such
span. Counts have Poisson limits, widened by any excess variation, and sums of skewed amounts have
the gamma limits of Fay and Feuer (1997).
"""

import numpy as np
import pandas as pd
from scipy.special import gammaincinv

from kingpost.runtime.arrays import Array, Floats

_TAIL = 0.025
_PRIOR_EVENTS = (
    3  # Repair times are taken to be skewed, with this weight, until they show otherwise.
)


def account(
    group: Array, hours: Floats | None, cost: Floats, observed: Floats, dispersion: Floats
) -> pd.DataFrame:
    """A row for each group, from its events' places in it, added hours and costs.

    `observed` is each group's time under observation, and `dispersion` its counts' variance over
    their mean.
    """
    size = len(observed)
    count = np.bincount(group, minlength=size)
    with np.errstate(divide="ignore", invalid="ignore"):
        counts = _gamma_limits(count, count * dispersion, dispersion)
        down = _sums(group, hours, dispersion, size)
        up = observed - np.nan_to_num(down[0])
        columns = {
            "count": (count, *counts),
            "hours": (down[0], down[1], np.minimum(down[2], observed)),
            "cost": _sums(
                group, None if np.isnan(cost).all() else np.nan_to_num(cost), dispersion, size
            ),
            "mtbf": (
                np.where(count, up / count, np.nan),
                up / counts[1],
                np.where(count, up / counts[0], np.nan),
            ),
            "mttr": _means(group, hours, count),
        }
    table = {
        name + suffix: own
        for name, three in columns.items()
        for suffix, own in zip(("", "_low", "_high"), three, strict=True)
    }
    return pd.DataFrame(table)


def _gamma_limits(total: Array, variance: Array, most: Array) -> tuple[Floats, Floats]:
    """Limits of a sum of events. The upper allows for one more event, of the `most` weight."""
    low = np.where(total > 0, variance / total * gammaincinv(total**2 / variance, _TAIL), 0)
    total, variance = total + most, variance + most**2
    return low, variance / total * gammaincinv(total**2 / variance, 1 - _TAIL)


def _sums(
    group: Array, amounts: Floats | None, dispersion: Floats, size: int
) -> tuple[Floats, ...]:
    if amounts is None:
        return (np.full(size, np.nan),) * 3
    total, squares = (np.bincount(group, own, size) for own in (amounts, amounts**2))
    most = pd.Series(amounts).groupby(group).max().reindex(range(size)).to_numpy()
    excess = (dispersion - 1) * total**2 / np.bincount(group, minlength=size)
    return np.asarray(total, np.float64), *_gamma_limits(total, squares + excess, most)


def _means(group: Array, amounts: Floats | None, count: Array) -> tuple[Floats, ...]:
    """Means, with a gamma distribution's limits. The upper allows for one more of the longest."""
    if amounts is None:
        return (np.full(len(count), np.nan),) * 3
    total, squares = (np.bincount(group, own, len(count)) for own in (amounts, amounts**2))
    most = pd.Series(amounts).groupby(group).max().reindex(range(len(count))).to_numpy()

    def limit(total: Array, squares: Array, count: Array, tail: float) -> Floats:
        spread = (squares * (count / total) ** 2 - count + 2 * _PRIOR_EVENTS) / (
            count - 1 + _PRIOR_EVENTS
        )
        return np.asarray(total / spread / gammaincinv(count / spread, tail))

    high = limit(total + most, squares + most**2, count + 1, _TAIL)
    return total / count, limit(total, squares, count, 1 - _TAIL), high
