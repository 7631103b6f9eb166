import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from kingpost.curves.correlation import correlation, rank_correlation


@given(st.integers(0, 2**32), st.sampled_from([1e-200, 1, 1e200]))
def test_correlations_match_pandas_at_any_scale(seed, scale):
    rng = np.random.default_rng(seed)
    pairs = np.where(rng.random((2, 40)) < 0.2, np.nan, rng.integers(6, size=(2, 40)))
    frame = pd.DataFrame(pairs.T)
    assert correlation(*pairs * scale) == pytest.approx(frame.corr().iloc[0, 1])
    assert rank_correlation(*pairs * scale) == pytest.approx(frame.corr("spearman").iloc[0, 1])


@pytest.mark.parametrize("other", [0.1, 0.0, np.nan])
def test_nothing_correlates_with_a_constant_or_with_nothing(other):
    for measure in correlation, rank_correlation:
        assert measure(np.arange(7.0), np.full(7, other)) == 0
