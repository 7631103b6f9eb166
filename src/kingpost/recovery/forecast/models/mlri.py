"""The paper's regression of each step's change on covariates and their pairwise products.

Here it is regularised, pooled over curves, and fitted to the summed change that it is asked for.
"""

import numpy as np

from kingpost.recovery.forecast.models.base import (
    Predict,
    likeliest_covariates,
    robust_ridge,
    summed,
)
from kingpost.recovery.forecast.models.panel import Cases, Panel
from kingpost.runtime.arrays import Floats


def fit(panel: Panel, cases: Cases, seed: int) -> Predict:
    chosen = likeliest_covariates(panel, cases)
    first, second = np.triu_indices(len(chosen), 1)

    def design(panel: Panel, cases: Cases) -> Floats:
        x = panel.covariates[:, chosen]
        return summed(np.c_[np.ones(len(x)), x, x[:, first] * x[:, second]], panel, cases)

    coefficients = robust_ridge(design(panel, cases), cases.change, panel, cases)
    return lambda panel, cases: design(panel, cases) @ coefficients
