import numpy as np
import pandas as pd
from hypothesis import given
from hypothesis import strategies as st

from kingpost.failures.hazard.background import Background
from kingpost.failures.hazard.scales import list_scales


def past_codes(risk_set, counts):
    scales = list_scales(risk_set.timeline, pd.RangeIndex(len(risk_set.time)), [])
    found = Background(risk_set, scales).past(counts)
    return np.array([covariate.read(np.arange(len(risk_set.time))) for covariate in found])


@given(st.integers(0, 2**32))
def test_a_units_past_rate_is_the_forecast_of_a_gamma_frailty(risk_set_of, seed):
    starts, unit = np.random.default_rng(seed).random(2000) < 0.02, np.arange(2000) // 200
    codes = past_codes(risk_set_of(starts, unit), np.ones(starts.sum()))
    seen = pd.Series(starts).groupby(unit).cumsum() - starts
    forecast = (1 + seen) / (1 + np.arange(2000) % 200 * starts.mean())
    assert abs(codes - 128.0 - 16 * np.log2(forecast.to_numpy())).max(1).min() <= 1.001


def test_no_past_rate_sees_its_own_row_or_a_later_one(risk_set_of):
    starts = np.random.default_rng(0).random(2000) < 0.02
    moved = np.r_[starts[:1000], np.sort(starts[1000:])[::-1]]
    one, other = (past_codes(risk_set_of(own), np.ones(starts.sum())) for own in (starts, moved))
    np.testing.assert_array_equal(one[:, :1001], other[:, :1001])
    assert (one[:, 1001:] != other[:, 1001:]).any(1).all()
