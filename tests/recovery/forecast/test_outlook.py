import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from kingpost.curves.clock import Clock
from kingpost.curves.scale import Scale
from kingpost.recovery.forecast.outlook import outlook, regained
from kingpost.recovery.forecast.paths import Paths
from kingpost.recovery.forecast.spread import Spread
from kingpost.tables import Curve, Step


@given(st.integers(0, 10_000))
def test_milestones_match_a_walk_along_each_path(seed):
    rng = np.random.default_rng(seed)
    behind = np.r_[1, rng.uniform(0, 0.8, rng.integers(5))]
    ahead = behind[-1] + rng.normal(-0.1, 0.25, (20, 12)).cumsum(axis=1)
    for path, *rows in zip(ahead, *regained(behind, ahead, 0.0), strict=True):
        whole = np.r_[behind, path]
        half, most = (np.flatnonzero(whole > left * whole.max())[-1] + 1 for left in (0.5, 0.1))
        later = range(max(most, len(behind)), len(whole))
        full = next((row for row in later if whole[row] <= 0.01 * whole.max()), len(whole))
        assert rows == [half, most, full]


def test_dates_and_loss_of_a_triangle():
    days = pd.date_range("2024-03-01", periods=34)
    values = np.r_[100, 100, 100, np.minimum(50 + 2.4 * np.arange(31), 100)]
    past, draws = Curve("", days[:9], values[:9], np.empty((9, 0))), np.tile(values[9:], (5, 1))
    paths = Paths(past, Scale(baseline=100), None, days[9:], values[9:], draws, draws)
    found = outlook(paths, Clock.of(Step.infer(days)))
    assert [m["date"] for m in found.milestones] == [days[3 + n] for n in (11, 19, 21)]
    assert found.standing["loss"] == pytest.approx(38**2 / 2.4 / 2, rel=0.005)


def test_scores_have_the_stated_correlations():
    spread = Spread(*[np.empty(0)] * 3, memory=0.5, noise=0.2, together=0.3)
    rng, steps = np.random.default_rng(0), np.array([1.0, 4.0, 9.0])
    shared = rng.standard_normal((2, 40_000, 3))
    one, other = (spread.scores(steps, shared, rng) for _ in range(2))
    covariance = np.cov(np.c_[one, other].T)
    np.testing.assert_allclose(covariance[0], [1, 0.4, 0.8 / 3, 0.3, 0.12, 0.08], atol=0.025)
