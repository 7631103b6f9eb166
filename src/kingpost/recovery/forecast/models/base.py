"""What the candidates share."""

from collections.abc import Callable

import numpy as np

from kingpost.recovery.forecast.panel import Pairs, Panel
from kingpost.recovery.forecast.state import Floats

Predict = Callable[[Panel, Pairs], Floats]
Fit = Callable[[Panel, Pairs, int], Predict]

TINY = 1e-12
_PENALTY = 0.3


def robust_ridge(design: Floats, panel: Panel, pairs: Pairs) -> Floats:
    """Coefficients that nearly minimise the absolute error, shrunk the more the less is known."""
    change, weight = panel.change(pairs), panel.weight[pairs.origin]
    # Pairs overlap, and curves on the same dates move together, so rows overstate the evidence.
    origins = np.unique(pairs.origin)
    spans = np.sqrt(len(origins) * len(np.unique(panel.time[origins]))) / panel.horizon
    penalty = min(_PENALTY * np.count_nonzero(design.any(axis=0)) / spans, 3.0)
    size = np.sqrt(np.mean(design**2, axis=0)) + TINY
    design, error = design / size, change
    for _ in range(6):
        floor = 0.5 * np.average(np.abs(error), weights=weight) + TINY
        share = weight / np.maximum(np.abs(error), floor)
        weighted = design.T * (share / share.sum())
        gram = weighted.dot(design)  # With so small a product, @ would keep the GIL.
        gram += np.diag(penalty * np.diag(gram) + 1e-9)
        coefficients = np.linalg.solve(gram, weighted.dot(change))
        error = change - design @ coefficients
    return np.asarray(coefficients / size)
