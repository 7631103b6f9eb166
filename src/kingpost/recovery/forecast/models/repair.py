"""Exponential recovery at a rate that the covariates set, as crews set the pace of repair."""

import numpy as np

from kingpost.recovery.forecast.models.base import TINY, Predict
from kingpost.recovery.forecast.panel import Pairs, Panel
from kingpost.recovery.forecast.state import Floats

_FIRST_RATE = 0.05
_PENALTY = 1e-3


def fit(panel: Panel, pairs: Pairs, seed: int) -> Predict:
    """Damped Gauss-Newton steps on the absolute error."""
    change, weight = panel.change(pairs), panel.weight[pairs.origin]
    shortfall, steps, design = _terms(panel, pairs)
    usual = np.average(np.abs(change), weights=weight) + TINY
    coefficients, ridge = np.zeros(design.shape[1]), _PENALTY * usual * np.eye(design.shape[1])
    for _ in range(12):
        work = _work(steps, design, coefficients)
        error = change + shortfall * np.expm1(-work)
        slopes = design * (shortfall * work * np.exp(-work))[:, None]
        weighted = slopes.T * (weight / weight.sum() / np.maximum(np.abs(error), 0.1 * usual))
        move = np.linalg.solve(
            weighted.dot(slopes) + ridge, weighted.dot(error) - ridge @ coefficients
        )
        coefficients += move / max(1, np.abs(move).max())

    def predict(panel: Panel, pairs: Pairs) -> Floats:
        shortfall, steps, design = _terms(panel, pairs)
        return np.asarray(-shortfall * np.expm1(-_work(steps, design, coefficients)))

    return predict


def _terms(panel: Panel, pairs: Pairs) -> tuple[Floats, Floats, Floats]:
    known = panel.inputs(pairs)
    mean = known.level + known.mean_change if panel.known_ahead else known.level
    return known.state.shortfall.clip(0), known.steps, np.c_[np.ones(len(mean)), mean]


def _work(steps: Floats, design: Floats, coefficients: Floats) -> Floats:
    return np.asarray(_FIRST_RATE * steps * np.exp((design @ coefficients).clip(-20, 20)))
