"""Correlations over the rows where both series are finite; zero where there is none to find.

They are taken for every curve, covariate and fold, where pandas' overhead would dominate.
"""

import numpy as np

from kingpost.runtime.arrays import Flags, Floats


def correlation(x: Floats, y: Floats) -> float:
    return float(correlations(x[None], y[None])[0])


def correlations(x: Floats, y: Floats) -> Floats:
    """Pearson's correlations along the last axis, after broadcasting."""
    known = np.isfinite(x) & np.isfinite(y)
    x, y = _centred(x, known), _centred(y, known)
    spread = np.sqrt(np.vecdot(x, x) * np.vecdot(y, y))
    return np.asarray(np.vecdot(x, y) / np.where(spread > 0, spread, np.inf))


def rank_correlation(x: Floats, y: Floats) -> float:
    known = np.isfinite(x) & np.isfinite(y)
    return correlation(_ranks(x[known]), _ranks(y[known]))


def _centred(values: Floats, known: Flags) -> Floats:
    """The known values about their mean, and zero elsewhere.

    Scaled first, so that no square overflows and a constant's mean is exact.
    """
    values = np.where(known, values, 0)
    size = np.abs(values).max(axis=-1, keepdims=True, initial=0)
    values = values / np.where(size > 0, size, 1)
    mean = values.sum(axis=-1, keepdims=True) / np.maximum(known.sum(axis=-1, keepdims=True), 1)
    return np.asarray((values - mean) * known)


def _ranks(values: Floats) -> Floats:
    ordered = np.sort(values)
    return np.asarray(ordered.searchsorted(values) + ordered.searchsorted(values, "right"), float)
