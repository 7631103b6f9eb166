import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.ensemble import ExtraTreesRegressor

from kingpost.recovery.forecast.models.forest import LEAF, Forest


@given(st.integers(1, 200), st.sampled_from([1, 3, 16, 37]), st.integers(0, 2**32))
def test_each_leaf_is_large_enough_and_holds_its_rows_weighted_mean(rows, width, seed):
    rng = np.random.default_rng(seed)
    features = rng.normal(size=(rows, width)).round(1)
    features[:, 1:2] = 7
    target, weight = rng.normal(size=rows), rng.uniform(0.01, 1, rows)
    samples = rng.integers(rows, size=(2, rows))
    votes = Forest.grow(features, target, weight, samples, seed).votes(features)
    for sample, vote in zip(samples, votes.T, strict=True):
        for value in np.unique(vote):
            leaf = sample[vote[sample] == value]
            assert len(leaf) >= min(LEAF, rows)
            assert value == pytest.approx(np.average(target[leaf], weights=weight[leaf]), abs=1e-5)


def test_it_predicts_as_well_as_scikit_learns():
    rng = np.random.default_rng(0)
    x = rng.random((4000, 20))
    truth = np.sin(6 * x[:, 0] * x[:, 17]) + x[:, 5]
    y, weight, everything = truth + rng.normal(0, 0.3, 4000), rng.random(2000), np.arange(2000)
    ours = Forest.grow(x[:2000], y[:2000], weight, np.tile(everything, (100, 1)), 0)
    theirs = ExtraTreesRegressor(100, min_samples_leaf=LEAF, max_features=0.5, random_state=0)
    theirs.fit(x[:2000], y[:2000], weight)
    errors = [
        np.abs(predicted - truth[2000:]).mean()
        for predicted in (ours.votes(x[2000:]).mean(1), theirs.predict(x[2000:]))
    ]
    assert errors[0] == pytest.approx(errors[1], rel=0.07)
