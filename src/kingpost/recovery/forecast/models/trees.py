"""Extremely randomised trees, pooled over curves: the middle of what followed in like situations.

They predict the change relative to the present shortfall, so that a small outage is an example
for a large one. A fall that the covariates foretell is new damage, which does not scale so.
"""

import numpy as np

from kingpost.curves.noise import trimmed_mean
from kingpost.recovery.forecast.models.base import TINY, Predict
from kingpost.recovery.forecast.models.forest import Forest
from kingpost.recovery.forecast.panel import Pairs, Panel
from kingpost.recovery.forecast.state import Floats

_TREES = 32
_PAIRS_A_TREE = 5000


def fit(panel: Panel, pairs: Pairs, seed: int) -> Predict:
    change, weight = panel.change(pairs), panel.weight[pairs.origin]
    floor = 0.3 * float(np.average(np.abs(change), weights=weight)) + TINY
    features, size = _features(panel, pairs, floor)
    usual = np.average(np.abs(change / size), weights=weight) + TINY
    common = np.average(size, weights=weight)
    foretold = panel.known_ahead and panel.covariates.shape[1] > 0

    def scale(direction: Floats, size: Floats) -> Floats:
        return np.asarray(np.where(foretold & (direction < 0), common, size))

    target, weight = np.arcsinh(change / scale(change, size) / usual), weight * np.sqrt(size)
    shape = _TREES, min(len(target) // 2 + 1, _PAIRS_A_TREE)
    samples = np.random.default_rng(seed).integers(len(target), size=shape)
    forest = Forest.grow(features, target, weight, samples, seed)

    def predict(panel: Panel, pairs: Pairs) -> Floats:
        features, size = _features(panel, pairs, floor)
        middle = np.sinh(trimmed_mean(forest.votes(features), 0.3))
        return np.asarray(middle * usual * scale(middle, size))

    return predict


def _features(panel: Panel, pairs: Pairs, floor: float) -> tuple[Floats, Floats]:
    steps, state, *covariates = panel.inputs(pairs)
    size = np.abs(state.shortfall) + 3 * state.jitter + floor
    left = state.shortfall.clip(0) / (state.depth.clip(0) + TINY)
    moves = np.c_[state.blip, state.fast, state.medium, state.slow] / size[:, None]
    standing = state.shortfall, state.since_start, state.jitter, state.age, state.since_trough
    return np.column_stack([steps, left, moves, *standing, *covariates]), size
