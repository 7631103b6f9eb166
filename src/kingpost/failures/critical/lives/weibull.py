"""The two-parameter Weibull distribution of lives with survivors, by maximum likelihood."""

import numpy as np

from kingpost.runtime.arrays import Flags, Floats

Z = 1.959964  # for 95% limits
_TENTH = np.log(-np.log(0.9))  # the log of the cumulative hazard at which a tenth have failed
_SHAPES = 0.01, 1000
MEASURES = "shape", "shape_low", "shape_high", "scale", "b10", "b10_low", "b10_high"


def fit_weibull(age: Floats, failed: Flags) -> dict[str, float]:
    """The `MEASURES`, which are NaN without failures at two ages. Limits are Wald's, on logs."""
    from scipy.optimize import brentq  # Slow to import, and a log of signals has no use for it.

    logs, failed = np.log(age[age > 0]), failed[age > 0]
    if len(np.unique(logs[failed])) < 2:
        return dict.fromkeys(MEASURES, np.nan)
    top, count = logs.max(), failed.sum()

    def slope(shape: float) -> float:
        """Of the likelihood, with the scale at its best for that shape."""
        weights = np.exp(shape * (logs - top))
        return float(1 / shape + logs[failed].mean() - weights @ logs / weights.sum())

    if slope(_SHAPES[0]) <= 0:
        return dict.fromkeys(MEASURES, np.nan)
    shape = brentq(slope, *_SHAPES) if slope(_SHAPES[1]) < 0 else _SHAPES[1]
    log_scale = top + np.log(np.exp(shape * (logs - top)).sum() / count) / shape
    z = shape * (logs - log_scale)
    cross = -shape * np.exp(z) @ z
    # Of the log of the scale, and the log of the shape.
    covariance = np.linalg.inv([[shape**2 * count, cross], [cross, count + np.exp(z) @ z**2]])
    gradient, sides = np.array([1, -_TENTH / shape]), np.array([0, -Z, Z])
    with np.errstate(over="ignore"):
        shapes = shape * np.exp(sides * np.sqrt(covariance[1, 1]))
        b10 = np.exp(log_scale + _TENTH / shape + sides * np.sqrt(gradient @ covariance @ gradient))
        return dict(zip(MEASURES, [*shapes, np.exp(log_scale), *b10], strict=True))
