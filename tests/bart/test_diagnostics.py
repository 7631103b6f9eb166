import numpy as np
import pytest

from kingpost.bart.diagnostics import diagnose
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
