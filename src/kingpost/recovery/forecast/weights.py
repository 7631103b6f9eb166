"""Weigh the candidates by their trials. What is left over goes to the last value."""

import numpy as np
from scipy.optimize import nnls

from kingpost.recovery.forecast.state import Floats
from kingpost.recovery.forecast.trials import Trials

_PRIOR_STRENGTH = 2.0  # In independent forecasts.
_EXACTLY = 100.0


def weigh(trials: Trials, change: Floats, prior: Floats) -> Floats:
    """Weights, not negative and summing to at most 1, with the least absolute error.

    They are drawn towards `prior`, the more so the thinner the evidence.
    """
    size = trials.relevance @ np.abs(change)
    if not size:
        return np.zeros(len(prior))
    design = np.c_[trials.predicted / size, np.zeros(len(change))]
    change, count = change / size, len(prior) + 1
    weights = prior = np.r_[prior, 1 - prior.sum()]
    for _ in range(10):
        errors = np.maximum(np.abs(change - design @ weights), 0.02)
        root = np.sqrt(trials.relevance / errors)
        # Where errors are small, a few trials tell the candidates apart.
        pull = np.sqrt(_PRIOR_STRENGTH * (trials.relevance @ errors) / trials.evidence)
        weights = nnls(
            np.vstack([design * root[:, None], pull * np.eye(count), np.full(count, _EXACTLY)]),
            np.r_[change * root, pull * prior, _EXACTLY],
        )[0]
    return np.asarray(weights[:-1] / weights.sum())
