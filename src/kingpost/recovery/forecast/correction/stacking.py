"""Stacking: weigh the candidates by their out-of-fold errors (Breiman, 1996)."""

from collections.abc import Sequence

import numpy as np
from scipy.optimize import nnls

from kingpost.recovery.forecast.correction.out_of_fold import OutOfFold
from kingpost.runtime.arrays import Floats

_STRENGTH = 3  # the weight of the starting mix, in independent forecasts
_EXACTLY = 100.0  # The weight of the equation that makes the weights sum to 1.


def stack(tried: OutOfFold, names: Sequence[str], *, informed: bool) -> Floats:
    """The weights, none negative and summing to 1, that give the least absolute error.

    They are shrunk towards a starting mix: all on the prior, or an even mix if it is no candidate.
    Candidates that are `informed` of future covariates know what the prior cannot, so they are
    shrunk less.
    """
    even = np.full(len(names), 1 / len(names))
    start = np.array([name == "prior" for name in names], float) if "prior" in names else even
    strength = 1 if informed else _STRENGTH
    if informed:
        start = tried.trust * even + (1 - tried.trust) * start
    size = tried.weight @ np.abs(tried.cases.change - tried.predicted @ start)
    if size < 1e-100:
        return np.asarray(start)
    design, change, weights = tried.predicted / size, tried.cases.change / size, start
    for _ in range(10):  # Iteratively reweighted least squares.
        errors = np.maximum(np.abs(change - design @ weights), 0.02)
        root = np.sqrt(tried.weight / errors)
        # Where errors are small, a few forecasts tell the candidates apart.
        pull = np.sqrt(strength * tried.weight @ errors / tried.evidence)
        rows = design * root[:, None], pull * np.eye(len(start)), np.full(len(start), _EXACTLY)
        weights = nnls(np.vstack(rows), np.r_[change * root, pull * start, _EXACTLY])[0]
    return np.asarray(weights / weights.sum())
