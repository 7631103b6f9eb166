import numpy as np
import pytest

from kingpost.failures.hazard.risk_set import evenly


def test_the_sample_stands_for_all_the_time_at_risk(risk_set_of):
    starts = np.random.default_rng(0).random(100_000) < 0.002
    risk_set = risk_set_of(starts)
    assert risk_set.sample_time.sum() == pytest.approx(100_000)
    assert starts[risk_set.sample].tolist() == [
        k < starts.sum() for k in range(starts.sum() + 6000)
    ]


@pytest.mark.parametrize("period", [2, 10, 24, 60])
def test_an_even_sample_falls_in_step_with_no_cycle(period):
    chosen = evenly(6000, np.arange(6000 * period))
    assert len(set(chosen)) == 6000
    np.testing.assert_allclose(np.bincount(chosen % period), 6000 / period, rtol=0.05)
