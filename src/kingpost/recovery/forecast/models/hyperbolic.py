"""A recovery shape with nothing to learn: shortfall = depth / (1 + t / τ), t since the trough.

The curve's own trough and last value fix τ. Repair takes the easy work first, which gives real
recoveries this long tail. At the trough it predicts no change.
"""

import numpy as np

from kingpost.recovery.forecast.models.base import TINY, Predict
from kingpost.recovery.forecast.panel import Pairs, Panel
from kingpost.recovery.forecast.state import Floats


def fit(panel: Panel, pairs: Pairs, seed: int) -> Predict:
    return _predict


def _predict(panel: Panel, pairs: Pairs) -> Floats:
    shortfall = panel.state.shortfall[pairs.origin].clip(TINY)
    depth = np.maximum(panel.state.depth[pairs.origin], shortfall)
    stretch = 1 + panel.steps(pairs) / (panel.state.since_trough[pairs.origin] + 1)
    return np.asarray(shortfall - depth / (1 + stretch * (depth / shortfall - 1)))
