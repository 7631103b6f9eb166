"""The paper's measures of fit (equations 11 to 15), and the naive forecasts to set them beside."""

from math import nan

import numpy as np

from kingpost.recovery.compare.protocol import Protocol, Split
from kingpost.recovery.compare.series import Series
from kingpost.runtime.arrays import Floats

NAIVE = ("last value", "drift")
_DRIFT_ROWS = 6


def score(
    observed: Floats, curve: Floats, split: Split, scored: slice, covariates: int
) -> dict[str, float]:
    """The scores of a curve. One that is undefined, as MAPE is at a zero, is NaN."""
    squares, y = (curve - observed) ** 2, observed[scored]
    pmse, mse = squares[split.test].mean(), squares[scored].mean()
    last_value = np.mean((observed[split.test] - observed[split.test.start - 1]) ** 2)
    spare = len(y) - covariates - 1
    return {
        "pmse": pmse,
        "vmse": squares[split.validation].mean() if split.validation.stop else nan,
        "mse": mse,
        "mape": 100 * np.abs(curve[scored] / y - 1).mean() if y.all() else nan,
        "r2_adj": 1 - mse / y.var() * (len(y) - 1) / spare if spare > 0 and np.ptp(y) else nan,
        "error_ratio": np.sqrt(pmse / last_value) if last_value else nan,
    }


def naive_curve(model: str, series: Series, protocol: Protocol, split: Split) -> Floats:
    """From the last row before each held-out part: its value, or that plus the recent slope.

    NaN in the training rows, of which it says nothing.
    """
    y, clock = series.performance, np.cumsum(series.elapsed)
    curve = np.full(len(y), nan)
    for rows in split.validation, split.test:
        last = rows.start - 1
        earlier = max(0, last - _DRIFT_ROWS)
        slope = (y[last] - y[earlier]) / (clock[last] - clock[earlier]) if model == "drift" else 0
        curve[rows] = y[last] + slope * (clock[rows] - clock[last])
    return np.asarray(np.clip(curve, *protocol.bounds))
