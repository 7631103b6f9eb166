import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy.ndimage import median_filter

from kingpost.failures.critical.design.spectra import running_medians


@given(st.integers(1, 16), st.integers(65, 200), st.sampled_from([3, 10**6]), st.integers(0, 2**32))
def test_running_medians_match_scipy(count, length, levels, seed):
    series = np.random.default_rng(seed).integers(levels, size=(count, length)).astype(np.float32)
    expected = median_filter(series, (1, 31), mode="mirror")
    np.testing.assert_array_equal(running_medians(series), expected)
