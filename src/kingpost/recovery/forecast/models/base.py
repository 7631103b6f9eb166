"""What the candidates share."""

from collections.abc import Callable

import numpy as np

from kingpost.recovery.forecast.models.panel import Cases, Panel
from kingpost.runtime.arrays import Floats, Integers

Predict = Callable[[Panel, Cases], Floats]
Fit = Callable[[Panel, Cases, int], Predict]

TINY = 1e-12
_PENALTY = 0.3
_MOST_COVARIATES = 8


def robust_ridge(design: Floats, target: Floats, panel: Panel, cases: Cases) -> Floats:
    """Ridge regression on nearly absolute error, by iteratively reweighted least squares.

    The penalty grows with fewer independent cases, and with more unexplained error.
    """
    weight = cases.weight
    # Cases overlap, and curves on the same dates move together, so rows overstate the evidence.
    origins = np.unique(cases.origin)
    spans = np.sqrt(len(origins) * len(np.unique(panel.time[origins]))) / panel.span
    penalty = min(_PENALTY * np.count_nonzero(design.any(axis=0)) / spans, 3.0)
    size = np.sqrt(np.mean(design**2, axis=0)) + TINY
    design, error = design / size, target
    for _ in range(8):
        usual = weight @ np.abs(error) + TINY
        share = weight / np.maximum(np.abs(error), usual / 2)
        weighted = design.T * (share / share.sum())
        gram = weighted.dot(design)  # With so small a product, @ would keep the GIL.
        unexplained = np.minimum(2 * usual / (weight @ np.abs(target) + TINY), 1) ** 2
        gram += np.diag(penalty * unexplained * np.diag(gram) + 1e-9)
        coefficients = np.linalg.solve(gram, weighted.dot(target))
        error = target - design @ coefficients
    return np.asarray(coefficients / size)


def likeliest_covariates(panel: Panel, cases: Cases) -> Integers:
    """The covariates most correlated with the change, for models that can take only a few."""
    sums = summed(panel.covariates, panel, cases)
    likeness = np.abs(cases.change @ sums) / (np.linalg.norm(sums, axis=0) + TINY)
    return np.sort(np.argsort(-likeness)[:_MOST_COVARIATES])


def summed(terms: Floats, panel: Panel, cases: Cases) -> Floats:
    """Integrate (rows, terms) over each case's lead. Unless known ahead, terms stay constant."""
    if panel.known_ahead:
        return panel.integral(terms, cases)
    return terms[cases.origin] * cases.lead[:, None]
