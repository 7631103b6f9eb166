import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from kingpost.recovery.forecast.panel import training_pairs
from kingpost.recovery.forecast.state import follow
from tests.recovery.storms import panel_of, storms


def test_state_of_a_second_event():
    value = np.array([10, 10, 6, 6, 8, 10, 10, 10, 7, 7, 7.5, 8, 8.5, 9])
    state = follow(2.0 * np.arange(len(value)), value, np.nan, 0.0)
    assert (state.unit[-1], state.shortfall[-1]) == (10, pytest.approx(0.1))
    assert state.depth[-1] == pytest.approx(0.3)
    # The median of three rows sees a turn one row late.
    assert (state.age[-1], state.since_trough[-1]) == (10, 6)


@given(st.integers(1, 5000), st.integers(0, 99))
def test_pairs_stay_within_a_curve_and_the_horizon_and_use_every_row(budget, seed):
    panel = panel_of(*storms(past=3))
    pairs = training_pairs(panel, budget, np.random.default_rng(seed))
    assert (panel.curve[pairs.origin] == panel.curve[pairs.target]).all()
    assert ((panel.steps(pairs) >= 1) & (panel.steps(pairs) <= panel.horizon)).all()
    assert set(pairs.origin) | set(pairs.target) == set(panel.observed)
    assert len(pairs.origin) <= max(budget, len(panel.observed))


def test_the_mean_of_a_covariate_is_over_the_rows_between():
    panel = panel_of(*storms(past=3))
    slow = [panel.covariates[a + 1 : b + 1].mean(axis=0) for a, b in zip(*panel.asked, strict=True)]
    known = panel.inputs(panel.asked)
    np.testing.assert_allclose(known.level + known.mean_change, slow, atol=1e-9)
