"""Extremely randomised trees, pooled over curves: the middle of what followed in like situations.

They predict the change relative to the present shortfall, so that a small outage is an example
for a large one. A fall that the covariates foretell is new damage, which does not scale so.
"""

import numpy as np
from scipy.stats import trim_mean
from sklearn.tree import ExtraTreeRegressor

from kingpost.recovery.models.base import TINY, Predict
from kingpost.recovery.panel import Pairs, Panel
from kingpost.recovery.state import Floats

_TREES = 32
_PAIRS_A_TREE = 5000
_LEAF = 5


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
    rng, forest = np.random.default_rng(seed), []
    for _ in range(_TREES):
        rows = rng.integers(len(target), size=min(len(target) // 2 + 1, _PAIRS_A_TREE))
        tree = ExtraTreeRegressor(
            min_samples_leaf=_LEAF, max_features=0.5, random_state=rng.integers(2**31)
        )
        forest.append(tree.fit(features[rows], target[rows], sample_weight=weight[rows]))

    def predict(panel: Panel, pairs: Pairs) -> Floats:
        features, size = _features(panel, pairs, floor)
        votes = [tree.predict(features, check_input=False) for tree in forest]
        middle = np.sinh(trim_mean(votes, 0.3))
        return np.asarray(middle * usual * scale(middle, size))

    return predict


def _features(panel: Panel, pairs: Pairs, floor: float) -> tuple[np.ndarray, Floats]:
    steps, state, *covariates = panel.inputs(pairs)
    size = np.abs(state.shortfall) + 3 * state.jitter + floor
    left = state.shortfall.clip(0) / (state.depth.clip(0) + TINY)
    moves = np.c_[state.blip, state.fast, state.medium, state.slow] / size[:, None]
    standing = state.shortfall, state.since_start, state.jitter, state.age, state.since_trough
    return np.column_stack([steps, left, moves, *standing, *covariates]).astype(np.float32), size
