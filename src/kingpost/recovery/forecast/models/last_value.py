"""The naive forecast: nothing changes."""

import numpy as np

from kingpost.recovery.forecast.models.base import Predict
from kingpost.recovery.forecast.panel import Pairs, Panel


def fit(panel: Panel, pairs: Pairs, seed: int) -> Predict:
    return lambda panel, pairs: np.zeros(len(pairs.origin))
