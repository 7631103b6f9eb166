"""The candidates that learn nothing from the user's curves."""

import numpy as np

from kingpost.recovery.forecast.models.base import TINY, Fit, Predict
from kingpost.recovery.forecast.models.panel import Cases, Panel
from kingpost.runtime.arrays import Floats

_DAMPING = 0.85
_LAG = 4.5  # Steps by which the medium running mean trails a straight line.


def as_fit(predict: Predict) -> Fit:
    return lambda panel, cases, seed: predict


def prior(panel: Panel, cases: Cases) -> Floats:
    return cases.expected


def last(panel: Panel, cases: Cases) -> Floats:
    return np.zeros(len(cases.lead))


def drift(panel: Panel, cases: Cases) -> Floats:
    """A damped trend: the recent slope, shrunk by a fixed factor at each step."""
    slope = panel.momentum[cases.origin, 1] / _LAG
    return np.asarray(slope * _DAMPING * (1 - _DAMPING**cases.lead) / (1 - _DAMPING))


def hyperbolic(panel: Panel, cases: Cases) -> Floats:
    """Shortfall = depth / (1 + t / τ), through the trough, where t = 0, and the last value."""
    shortfall = cases.shortfall.clip(TINY)
    depth = np.maximum(cases.standing.depth / cases.unit, shortfall)
    stretch = 1 + cases.lead / (cases.standing.since_trough + 1)
    return np.asarray(shortfall - depth / (1 + stretch * (depth / shortfall - 1)))
