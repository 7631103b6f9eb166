"""Failures with replacement, against exact renewal functions and a plain simulation."""

import numpy as np
import pandas as pd
import pytest
from scipy import special, stats

from kingpost import InputError, fit_lives
from kingpost.failures.lives.laws import LOGNORMAL, WEIBULL
from kingpost.failures.lives.renewal import Items, count_moments

ROLES = {"age": "age", "failure": "failed"}


def moments(family, scale, spread, age, span):
    items = Items(family, np.log([[scale]]), np.array([[spread]], float))
    return np.ravel(count_moments(items, np.array([0]), np.array([age], float), span, 256))


def simulated(first, new_lives, span):
    """Each position's failures, from the time of its `first` one."""
    time, counts = first.copy(), np.zeros(first.shape)
    while (failed := time <= span).any():
        counts += failed
        time += new_lives()
    return counts


@pytest.mark.parametrize("span", [1e-6, 0.3, 5, 400, 1e5])
def test_an_exponential_life_gives_poissons_moments_at_any_age(span):
    assert moments(WEIBULL, 1, 1, 2.5, span) == pytest.approx([span, span], rel=2e-3)


@pytest.mark.parametrize("shape", [0.4, 2, 30])
@pytest.mark.parametrize("lives", [0.8, 2.5, 40, 3000])
def test_the_moments_are_those_of_the_gamma_renewal_function(shape, lives):
    law, span = stats.gamma(shape), lives * shape
    gamma = WEIBULL._replace(
        hazard=lambda z: -np.log(law.sf(np.exp(z)).clip(1e-300)),
        quantile=lambda share: np.log(law.ppf(share)),
    )
    counts = np.arange(1, 5000)
    reached = special.gammainc(counts * shape, span)
    mean, variance = moments(gamma, 1, 1, 0, span)
    assert mean == pytest.approx(reached.sum(), rel=2e-3)
    assert variance == pytest.approx((2 * counts - 1) @ reached - reached.sum() ** 2, rel=0.03)


@pytest.mark.parametrize(
    ("family", "spread", "law"),
    [
        (WEIBULL, 2.5, stats.weibull_min(0.4)),
        (WEIBULL, 1 / 8, stats.weibull_min(8)),
        (LOGNORMAL, 1.5, stats.lognorm(1.5)),
    ],
)
@pytest.mark.parametrize("span", [1.2, 60])
def test_a_survivors_position_fails_as_in_a_simulation(family, spread, law, span):
    rng, age, size = np.random.default_rng(0), 0.7, 40_000
    first = law.isf(rng.random(size) * law.sf(age)) - age
    counts = simulated(first, lambda: law.rvs(size, random_state=rng), span)
    mean, variance = moments(family, 1, spread, age, span)
    assert mean == pytest.approx(counts.mean(), abs=4 * counts.std() / np.sqrt(size))
    assert variance == pytest.approx(counts.var(), rel=0.05)


@pytest.mark.parametrize("span", [300, 500_000])
def test_the_spares_allow_for_the_error_of_the_mean_life(span):
    rng, shape = np.random.default_rng(0), 3
    covered, bias = [], []
    for _ in range(40):
        life, seen = 100 * rng.weibull(shape, 80), rng.uniform(0, 200, 80)
        table = pd.DataFrame({"age": np.minimum(life, seen), "failed": life < seen})
        result, first = fit_lives(table, **ROLES, within=span), (life - seen)[life >= seen]
        times = first + 100 * rng.weibull(shape, (span // 70 + 10, len(first))).cumsum(0)
        failures = np.sum(first <= span) + np.sum(times <= span)
        covered.append(result.fewest_failures <= failures <= result.spares)
        bias.append(result.expected_failures / failures)
        assert result.survivors < result.spares < 1.3 * result.expected_failures
    assert sum(covered) >= stats.binom.ppf(0.005, 40, 0.9)
    assert np.mean(bias) == pytest.approx(1, abs=0.03)


@pytest.mark.parametrize("span", [20, 600])
def test_replacements_keep_their_positions_inputs_and_fail_in_every_mode(span):
    rng, size = np.random.default_rng(0), 12_000
    load, weak = rng.normal(size=size), rng.random(size) < 0.03

    def lives():
        worn = np.where(weak, 15, 100) * rng.weibull(4, size)
        return np.array([worn, 300 * np.exp(-0.5 * load) * rng.weibull(0.8, size)])

    both, seen = lives(), rng.uniform(0, np.where(weak, 20, 120))
    life = both.min(0)
    status = np.where(life < seen, np.array(["wear", "shock"])[both.argmin(0)], "ok")
    table = pd.DataFrame({"age": life.clip(max=seen), "failed": status, "load": load, "weak": weak})
    result = fit_lives(table, **ROLES, failed_when="!=ok", within=span)
    first = np.where(life < seen, np.inf, life - seen)
    failures = simulated(first, lambda: lives().min(0), span).sum()
    assert result.expected_failures == pytest.approx(failures, rel=0.05)
    assert result.expected_failures < result.spares < 1.06 * result.expected_failures
    assert any("their replacements" in note for note in result.notes)


def test_a_span_of_more_failures_than_can_be_counted_is_refused():
    table = pd.DataFrame({"age": np.arange(1, 41), "failed": np.arange(40) % 2})
    with pytest.raises(InputError, match="too many failures"):
        fit_lives(table, **ROLES, within=1e30)


@pytest.mark.parametrize("weak", [0.15, 1])
def test_a_law_that_does_not_fit_is_not_trusted(weak):
    rng = np.random.default_rng(0)
    life = np.where(rng.random(5000) < weak, 100 * rng.weibull(2, 5000), np.inf)
    seen = rng.uniform(1, 1000, 5000)
    table = pd.DataFrame({"age": np.minimum(life, seen), "failed": life < seen})
    summary = fit_lives(table, age="age", failure="failed").summary()
    assert ("no law fits" in summary) == (weak < 1)
