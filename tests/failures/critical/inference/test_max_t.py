import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from kingpost.failures.critical.inference.circular_shift import deviance
from kingpost.failures.critical.inference.max_t import max_t_test, step_down
from tests.failures.logs import design_of, is_on


@given(st.integers(0, 2**32))
def test_step_down_matches_its_definition(seed):
    rng = np.random.default_rng(seed)
    observed, null = rng.integers(8, size=6) * 1.0, rng.integers(6, size=(6, 40)).astype(np.float32)
    raw = [(1 + np.sum(null[observed <= t].max(0) >= t)) / 41 for t in observed]
    expected = [
        max(p for p, other in zip(raw, observed, strict=True) if other >= t) for t in observed
    ]
    np.testing.assert_allclose(step_down(observed, null), expected)


def test_the_p_value_matches_enumerating_every_shift():
    rng = np.random.default_rng(3)
    failure = np.isin(np.arange(400), [50, 200, 350])
    design = design_of(
        pd.DataFrame({"x": failure | (rng.random(400) < 0.4), "failure": failure}), True
    )
    holds = design.holds(is_on(0), design.sample.referents)
    mean, variance = holds.mean(1).sum(), holds.var(1).sum()
    totals = sum(np.meshgrid(*holds * 1.0))
    statistics = np.vectorize(
        lambda n: max(deviance(n, mean, variance), deviance(3 - n, 3 - mean, variance))
    )
    exact = np.mean(statistics(totals) >= deviance(3.0, mean, variance) - 1e-9)

    test = max_t_test(design, {None: design.sample.target[None] * 1.0}, alpha=0.005)

    assert test.findings[0].condition == is_on(0)
    assert test.p_values[0] == pytest.approx(exact, abs=3 * np.sqrt(exact / test.replicates))
