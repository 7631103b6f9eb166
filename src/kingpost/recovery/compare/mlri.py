"""Multiple linear regression with interactions (MLRI): equation 2 of the paper."""

import numpy as np

from kingpost.runtime.arrays import Floats


def count_terms(covariates: int) -> int:
    return 1 + covariates * (covariates + 1) // 2


def fit_and_predict(x: Floats, y: Floats, train: slice) -> Floats:
    """Minimum-norm least squares on the `train` rows, and its predictions for all rows."""
    left, right = np.triu_indices(x.shape[1], k=1)
    terms = np.c_[np.ones(len(x)), x, x[:, left] * x[:, right]]
    return np.asarray(terms @ np.linalg.lstsq(terms[train], y[train], rcond=1e-10)[0])
