import numpy as np
import pytest
from scipy import stats

from kingpost.bart.diagnostics import _normal_scores, diagnose
from kingpost.simulate.parts import wandering


def r_hat(draws):
    return diagnose(draws[None]).r_hat[0]


def effective_size(draws):
    return diagnose(draws[None]).effective_size[0]


@pytest.mark.parametrize("rho", [0, 0.5, 0.9])
def test_effective_size_of_an_autoregression(rho):
    draws = wandering((4, 200_000), rho, np.random.default_rng(0))
    assert effective_size(draws) == pytest.approx(draws.size * (1 - rho) / (1 + rho), rel=0.06)
    assert r_hat(draws) < 1.005


def test_chains_that_disagree_or_drift_are_exposed():
    draws = np.random.default_rng(0).normal(size=(2, 1000))
    assert r_hat(draws + np.array([[0], [2]])) > 1.4
    assert r_hat(draws[:1] + np.linspace(0, 4, 1000)) > 1.4
    assert effective_size(draws + np.array([[0], [2]])) < 10


def test_chains_that_differ_only_in_spread_are_exposed():
    assert r_hat(np.random.default_rng(0).normal(size=(2, 1000)) * [[1], [4]]) > 1.15


@pytest.mark.parametrize("share", [0, 0.01, 0.5])
def test_ties_do_not_look_like_disagreement(share):
    assert r_hat(1.0 * (np.random.default_rng(0).random((4, 1000)) < share)) < 1.01


def test_normal_scores_are_those_of_scipys_ranks():
    draws = np.random.default_rng(0).integers(0, 30, (5, 4, 50)) * 1.0
    ranks = stats.rankdata(draws.reshape(5, -1), axis=1).reshape(draws.shape)
    np.testing.assert_allclose(_normal_scores(draws), stats.norm.ppf((ranks - 3 / 8) / 200.25))
