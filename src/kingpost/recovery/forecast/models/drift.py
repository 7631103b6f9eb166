"""Damped drift: the recent slope goes on, and loses a fixed share at each step."""

import numpy as np

from kingpost.recovery.forecast.models.base import Predict
from kingpost.recovery.forecast.panel import Pairs, Panel
from kingpost.recovery.forecast.state import Floats

_DAMPING = 0.85
_LAG = 4.5  # Steps by which the medium running mean trails a straight line.


def fit(panel: Panel, pairs: Pairs, seed: int) -> Predict:
    return _predict


def _predict(panel: Panel, pairs: Pairs) -> Floats:
    slope = panel.state.medium[pairs.origin] / _LAG
    return np.asarray(slope * _DAMPING * (1 - _DAMPING ** panel.steps(pairs)) / (1 - _DAMPING))
