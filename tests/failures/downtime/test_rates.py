"""The limits and the tests, on fleets whose truth is known, and beside SciPy's exact ones."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binomtest, chi2, chisquare

from benchmarks.fleets import outcomes
from kingpost.failures.accounts import Account
from kingpost.failures.downtime import rates
from kingpost.failures.downtime.limits import with_limits
from kingpost.kernels.groups import Sums


def test_a_count_has_the_exact_poisson_limits():
    seven = Sums.of(np.zeros(7, int), np.zeros(7), 1)
    row = with_limits(Account(seven, seven, np.ones(1)), None, np.ones(1), lasting=False).iloc[0]
    assert [row.count_low, row.count_high] == pytest.approx(chi2.ppf([0.025, 0.975], [14, 16]) / 2)


def test_an_even_change_has_the_exact_binomial_limits():
    share = np.r_[(np.arange(30) + 0.5) / 60, 0.5 + (np.arange(10) + 0.5) / 20]
    found = rates.changes(np.zeros(40, int), share, 1, 0.5).iloc[0]
    exact = binomtest(10, 40)
    low, high = exact.proportion_ci()
    assert found.verdict == "better"
    assert [found.p_value, found.low, found.high] == pytest.approx(
        [exact.pvalue, low / (1 - low), high / (1 - high)]
    )


def test_holm():
    np.testing.assert_allclose(
        rates.holm(np.array([0.04, np.nan, 0.01, 0.03])), [0.06, np.nan, 0.03, 0.06]
    )


@pytest.mark.parametrize("world", [{}, {"burst": 3}, {"spread": 0.7}], ids=str)
def test_limits_cover_and_tests_hold_their_error_rates(world):
    """At a true rate of 15%, a test would pass this one time in a hundred."""
    found = outcomes(250, **world)
    assert found[["hours", "mtbf", "mttr"]].min() > 0.9
    assert (
        found[["trend", "growth", "change", "model"] + ["unit"] * ("spread" not in world)].max()
        < 0.1
    )


@pytest.mark.parametrize(
    ("world", "test"),
    [
        ({"growth": 1}, "trend"),
        ({"growth": 1}, "growth"),
        ({"worse": {0: 8}}, "unit"),
        ({"worse": dict.fromkeys(range(0, 40, 4), 3)}, "model"),
    ],
)
def test_what_is_there_is_found(world, test):
    assert outcomes(10, **world)[test] >= 0.9


@pytest.mark.parametrize(
    ("counts", "verdict"),
    [
        ([20] * 4 + [60] * 16, "rose early"),
        ([20] * 4 + list(range(60, 92, 2)), "worse"),
        ([20] * 12 + [60] * 8, "worse"),
        ([60] * 4 + [20] * 16, "better"),
    ],
)
def test_a_thinly_recorded_opening_is_no_rise(counts, verdict):
    assert rates.trends(np.array([counts], float))[0].trend.item() == verdict


@given(st.lists(st.tuples(st.integers(0, 3), st.integers(0, 2)), min_size=1))
def test_dispersion_between_units_is_pearsons(events):
    unit, cause = np.array(sorted(events, key=lambda event: event[0])).T
    cause, observed = np.unique(cause, return_inverse=True)[1], np.array([1.0, 2, 3, 9])
    table = np.zeros((cause.max() + 1, 4))
    np.add.at(table, (cause, unit), 1)
    pearson = chisquare(table, np.outer(table.sum(1), observed / 15), axis=1).statistic
    found = rates.unit_dispersion(cause, unit, observed, table.sum(1))
    assert found == pytest.approx(np.maximum(pearson / 3, 1))
