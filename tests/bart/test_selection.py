import numpy as np
import pytest

from kingpost.bart.selection import Inclusion


@pytest.fixture
def inclusion():
    null = np.random.default_rng(0).normal([1, 2, 3], [1, 0.1, 2], size=(100_000, 3))
    return Inclusion(np.array([[2.8, 2.3, 5.0]]), null)


def test_the_three_rules_match_normal_theory(inclusion):
    mean, sd = np.array([1, 2, 3]), np.array([1, 0.1, 2])
    np.testing.assert_allclose(inclusion.thresholds("local", 0.05), mean + 1.645 * sd, rtol=0.01)
    # 2.121 is the normal quantile of 0.95 ** (1 / 3).
    np.testing.assert_allclose(
        inclusion.thresholds("global-se", 0.05), mean + 2.121 * sd, rtol=0.01
    )
    np.testing.assert_allclose(inclusion.thresholds("global-max", 0.05), 3 + 1.645 * 2, rtol=0.01)
    assert inclusion.selected("local", 0.05).tolist() == [True, True, False]
    assert inclusion.selected("global-se", 0.05).tolist() == [False, True, False]
    assert not inclusion.selected("global-max", 0.05).any()
