from functools import partial

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import minimize

from kingpost.failures.hazard.model import Covariate, Factor, Likelihood


@given(st.integers(0, 2**32))
def test_the_fit_is_the_maximum_that_a_general_optimiser_finds(risk_set_of, seed):
    rng = np.random.default_rng(seed)
    codes = rng.integers(10, size=(3, 20_000), dtype=np.uint8)
    a, b, c = (Factor(Covariate("x", partial(np.take, own), 0), 8) for own in codes)
    x = np.array([codes[0] >= 0, codes[0] >= 8, (codes[:2] >= 8).all(0), codes[2] >= 8], float)
    starts = rng.random(20_000) < np.array([0.002, 0.005, 0.05, 0]) @ x

    model = Likelihood(risk_set_of(starts)).fit({(a,): 0, (a, b): 0, (c,): 0})

    shares = x[:, starts] / x.sum(1, keepdims=True)
    best = minimize(
        lambda n: n.sum() - np.log(n @ shares).sum(), np.ones(4), bounds=[(1e-6, None)] * 4
    )
    assert model.log_likelihood == pytest.approx(-best.fun, abs=0.02)
    assert model.failures[a, b] == pytest.approx(best.x[2], abs=0.5)
    assert model.responsibility([(a, b)]).sum() == pytest.approx(best.x[2], abs=0.5)
