import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import average_precision_score

from kingpost.failures.critical.skill import average_precision


@given(st.integers(0, 2**32), st.integers(1, 100))
def test_average_precision_matches_scikit_learn(seed, levels):
    rng = np.random.default_rng(seed)
    failed, scores, weights = np.arange(60) < 12, rng.integers(levels, size=60), rng.random(60)
    expected = average_precision_score(failed, scores, sample_weight=weights)
    assert average_precision(failed, scores, weights) == pytest.approx(expected)
