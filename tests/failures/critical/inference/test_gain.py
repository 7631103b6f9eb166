import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import chi2_contingency

from kingpost.failures.critical.inference.gain import Weights, best_splits, g_statistic
from tests.failures.logs import design_of


def test_g_statistic_matches_scipy():
    expected = chi2_contingency([[9, 11], [30, 970]], correction=False, lambda_=0).statistic
    assert g_statistic(9.0, 20.0, 30.0, 1000.0) == pytest.approx(expected)
    assert g_statistic(0.0, 20.0, 30.0, 1000.0) == 0


@given(st.integers(0, 2**32), st.sampled_from([2, 40, 255]))
def test_each_split_is_the_best_of_all_thresholds(seed, levels):
    rng, rows = np.random.default_rng(seed), np.arange(300)
    design = design_of(
        pd.DataFrame({"x": rng.integers(levels, size=300), "failure": rows % 9 == 5})
    )
    case, control = weights = Weights.of(rng.normal(size=300))

    def gain_of(holds):
        return g_statistic(case @ holds, case.sum(), control @ holds, control.sum())

    for gain, condition in best_splits(design, 0, rows, weights, (4, 12)):
        rank = design.rank(condition.direction, condition.feature, rows)
        best = max(gain_of(rank >= threshold) for threshold in range(1, 256))
        assert (gain, gain_of(design.holds(condition))) == pytest.approx((best, best), abs=1e-9)
