import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from kingpost.curves.calm import WEIGHTS
from kingpost.recovery.forecast.prior.features import Setting, standing_at
from kingpost.recovery.forecast.prior.network import RECOVERIES, STORMS
from kingpost.recovery.forecast.prior.storms import outage_at


@given(st.integers(0, 10_000), st.integers(0, 59))
def test_no_later_row_changes_the_standing_at_an_origin(seed, origin):
    rng = np.random.default_rng(seed)
    time, value = rng.integers(1, 4, 60).cumsum() * 1.0, rng.normal(size=60).cumsum()
    whole, so_far = (
        standing_at(time[:rows], value[:rows], np.array([origin]), Setting(hours=1))
        for rows in (60, origin + 1)
    )
    for one, other in zip(whole[:-1], so_far[:-1], strict=True):
        np.testing.assert_array_equal(one, other)


@given(st.integers(0, 10_000), st.integers(1, 59))
def test_no_later_row_changes_the_outage_at_an_origin(seed, origin):
    rng = np.random.default_rng(seed)
    hours, out = rng.integers(1, 4, 60).cumsum() * 1.0, np.exp(rng.normal(size=60).cumsum())
    at = np.array([origin]), np.array([0]), hours[[origin]]
    whole, so_far = (
        outage_at(hours[:rows], out[:rows], *at, routine=0.0, zoned=True, past_peak=False)
        for rows in (60, origin + 1)
    )
    assert np.isfinite(whole.peak).all()
    for one, other in zip(whole, so_far, strict=True):
        np.testing.assert_array_equal(one, other)


def test_decoding_undoes_encoding():
    value, later = np.array([9.0, 9, 4, 5, 6]), np.array([2.0, 6, 8.5, 11])
    standing = standing_at(np.arange(5.0), value, np.full(4, 4), Setting())
    np.testing.assert_allclose(standing.decode(standing.encode(later)), later - 6, atol=1e-12)


@pytest.mark.parametrize("weights", [RECOVERIES, STORMS, WEIGHTS])
def test_the_weights_are_small_plain_arrays(weights):
    assert weights.stat().st_size < 1e6
    with np.load(weights, allow_pickle=False) as arrays:
        assert {array.dtype.kind for array in arrays.values()} == {"f"}


def test_a_lone_curve_does_not_import_scikit_learn():
    program = """
import sys, pandas, kingpost
kingpost.forecast(pandas.DataFrame({"p": [9, 9, 9, 4, 5, 6, 7]}), performance="p")
assert "sklearn" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", program], check=True)
