"""Extremely randomised trees, pooled over curves: what followed in like situations.

They work on the prior's scale, so that a small outage is an example for a large one.
"""

import numpy as np

from kingpost.recovery.forecast.models.base import Predict
from kingpost.recovery.forecast.models.panel import Cases, Panel
from kingpost.runtime.arrays import Floats

_TREES = 32
_CASES_A_TREE = 2500


def fit(panel: Panel, cases: Cases, seed: int) -> Predict:
    # Slow to import, and a lone curve has no use for them.
    from scipy.stats import trim_mean
    from sklearn.ensemble import ExtraTreesRegressor

    forest = ExtraTreesRegressor(
        _TREES,
        min_samples_leaf=4,
        max_features=0.5,
        bootstrap=True,
        max_samples=min(len(cases.lead), _CASES_A_TREE),
        random_state=seed % 2**32,
    )
    weight = cases.weight * np.sqrt(cases.standing.size / cases.unit)
    forest.fit(_features(panel, cases), cases.encode(cases.change), weight)

    def predict(panel: Panel, cases: Cases) -> Floats:
        features = _features(panel, cases).astype(np.float32)
        votes = np.column_stack([tree.predict(features, check_input=False) for tree in forest])
        return cases.decode(trim_mean(votes, 0.3, axis=1))

    return predict


def _features(panel: Panel, cases: Cases) -> Floats:
    standing, origin = cases.standing, cases.origin
    size = standing.size / cases.unit
    state = (
        cases.lead,
        cases.encode(cases.expected),
        cases.shortfall,
        size,
        standing.age,
        standing.since_trough,
    )
    left = (cases.shortfall * cases.unit / standing.depth).clip(-100, 100)
    covariates = panel.covariates[origin], panel.trends[origin], *panel.movements(cases)
    return np.ascontiguousarray(
        np.column_stack(
            [
                *state,
                left,
                panel.course[origin],
                panel.momentum[origin] / size[:, None],
                *covariates,
            ]
        )
    )
