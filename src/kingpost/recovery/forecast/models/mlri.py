"""The paper's regression of each step's change on covariates and their pairwise products.

Here it is regularised, pooled over curves, and fitted to the summed change that it is asked for.
Covariates that are not known ahead keep their last value.
"""

import numpy as np

from kingpost.recovery.forecast.models.base import TINY, Predict, robust_ridge
from kingpost.recovery.forecast.panel import Pairs, Panel
from kingpost.recovery.forecast.state import Floats

_MOST_COVARIATES = 8


def fit(panel: Panel, pairs: Pairs, seed: int) -> Predict:
    sums = _summed(panel.covariates, panel, pairs)
    likeness = np.abs(panel.change(pairs) @ sums) / (np.linalg.norm(sums, axis=0) + TINY)
    chosen = np.argsort(-likeness)[:_MOST_COVARIATES]
    first, second = np.triu_indices(len(chosen), 1)

    def design(panel: Panel, pairs: Pairs) -> Floats:
        x = panel.covariates[:, chosen]
        return _summed(np.c_[np.ones(len(x)), x, x[:, first] * x[:, second]], panel, pairs)

    coefficients = robust_ridge(design(panel, pairs), panel, pairs)
    return lambda panel, pairs: design(panel, pairs) @ coefficients


def _summed(terms: Floats, panel: Panel, pairs: Pairs) -> Floats:
    if not panel.known_ahead:
        return terms[pairs.origin] * panel.steps(pairs)[:, None]
    totals = panel.accumulate(terms)
    return np.asarray(totals[pairs.target] - totals[pairs.origin])
