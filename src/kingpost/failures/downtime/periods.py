"""Downtime in equal periods, for the timeline."""

import numpy as np
import pandas as pd

from kingpost.records.ledger import Ledger
from kingpost.runtime.arrays import Array, Floats

_PERIODS, _CAUSES_SHOWN = 48, 5


def by_lane(
    ledger: Ledger, names: pd.Series, cause: Array, start: Floats, hours: Floats | None
) -> pd.DataFrame:
    """The hours, or else the events, in equal periods, for the costliest causes."""
    edges = np.linspace(*ledger.span, _PERIODS + 1)
    width, shown = edges[1] - edges[0], names[:_CAUSES_SHOWN]
    lane = np.full(len(names), len(shown))
    lane[shown.index] = np.arange(len(shown))
    labels = [*shown, "All others"][: len(names)]

    def so_far(at: Floats) -> tuple[Floats, Floats]:
        """By lane and period: how many lie in it, and how much of it is left after them."""
        period = np.minimum(at, _PERIODS - 1).astype(np.int64)
        cell, size = lane[cause] * _PERIODS + period, len(labels) * _PERIODS
        count, rest = (
            np.bincount(cell, own, size).reshape(-1, _PERIODS) for own in (None, period + 1 - at)
        )
        return count.astype(np.float64), np.cumsum(count, 1) - count + rest

    at, step = (start - edges[0]) / width, width / (ledger.clock.length("hour") or 1)
    amounts, begun = so_far(at)
    if hours is not None:
        amounts = (begun - so_far(at + hours / step)[1]).clip(0) * step
    return pd.DataFrame(
        {
            "name": np.repeat(labels, _PERIODS),
            "time": ledger.clock.times(np.tile(edges[:-1], len(labels))),
            "amount": amounts.ravel(),
        }
    )
