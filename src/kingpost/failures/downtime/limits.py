"""95% limits for an account's counts, hours, cost, MTBF and MTTR.

The figures themselves are exact. The limits say what the same fleet might show over another such
span. Counts have Poisson limits, widened by any excess variation, and sums of skewed amounts have
the gamma limits of Fay and Feuer (1997).
"""

import numpy as np
import pandas as pd
from scipy.special import gammaincinv

from kingpost.failures.accounts import Account
from kingpost.kernels.groups import Sums
from kingpost.runtime.arrays import Array, Floats

_TAIL = 0.025
_PRIOR_EVENTS = (
    3  # Repair times are taken to be skewed, with this weight, until they show otherwise.
)


def with_limits(
    account: Account, cost: Sums | None, dispersion: Floats, lasting: bool
) -> pd.DataFrame:
    """A row for each group of an account, with its events' `cost` if that is known.

    `dispersion` is each group's ratio of the variance of its counts to their mean. Events that are
    not `lasting` are moments, and have no hours.
    """
    count, events, observed = account.count, account.down.size, account.observed
    unknown = (np.full(len(count), np.nan),) * 3
    with np.errstate(divide="ignore", invalid="ignore"):
        fewest, most = _gamma_limits(count, count * dispersion, dispersion)
        up = observed - account.hours
        columns = {
            "count": (events, *_gamma_limits(events, events * dispersion, dispersion)),
            "hours": unknown,
            "cost": (cost.total, *_sum_limits(cost, dispersion)) if cost else unknown,
            "mtbf": (account.mtbf, up / most, np.where(count, up / fewest, np.nan)),
            "mttr": unknown,
        }
        if lasting:
            low, high = _sum_limits(account.down, dispersion)
            columns["hours"] = account.hours, low, np.minimum(high, observed)
            columns["mttr"] = account.mttr, *_mean_limits(account.repairs)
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


def _sum_limits(amounts: Sums, dispersion: Floats) -> tuple[Floats, Floats]:
    """The lower and upper limits of each group's sum."""
    excess = (dispersion - 1) * amounts.total**2 / amounts.size
    return _gamma_limits(amounts.total, amounts.squares + excess, amounts.largest)


def _mean_limits(amounts: Sums) -> tuple[Floats, Floats]:
    """A gamma distribution's limits for each mean. The upper allows for one more of the longest."""
    count, total, squares, most = amounts

    def limit(total: Array, squares: Array, count: Array, tail: float) -> Floats:
        spread = (squares * (count / total) ** 2 - count + 2 * _PRIOR_EVENTS) / (
            count - 1 + _PRIOR_EVENTS
        )
        return np.asarray(total / spread / gammaincinv(count / spread, tail))

    high = limit(total + most, squares + most**2, count + 1, _TAIL)
    return limit(total, squares, count, 1 - _TAIL), high
