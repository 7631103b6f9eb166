"""When to replace and what to stock, against direct integrals and the lives that follow."""

import numpy as np
import pandas as pd
import pytest
from scipy import integrate, optimize, stats

import kingpost
from kingpost import fit_lives

ROLES = {"age": "age", "failure": "failed"}


def watched(life, rng, longest=150):
    seen = rng.uniform(0, longest, len(life))
    return pd.DataFrame({"age": np.minimum(life, seen), "failed": life < seen})


def of_shape(shape, count=400, seed=0):
    rng = np.random.default_rng(seed)
    return watched(100 * rng.weibull(shape, count), rng)


@pytest.mark.parametrize(("shape", "cost"), [(1.6, 10), (3, 2), (6, 50)])
def test_the_best_age_is_that_of_a_direct_integral(shape, cost):
    result = fit_lives(of_shape(shape), **ROLES, planned_cost=1, failure_cost=cost)
    law = stats.weibull_min(result.weibull["shape"][0], scale=result.weibull.scale[0])

    def rate(age):
        return (law.sf(age) + cost * law.cdf(age)) / integrate.quad(law.sf, 0, age)[0]

    best = optimize.minimize_scalar(rate, bounds=(1, 200), options={"xatol": 1e-6})
    assert result.replace_at == pytest.approx(best.x, rel=5e-4)
    assert result.saving == pytest.approx(1 - best.fun * law.mean() / cost, rel=5e-4)


@pytest.mark.parametrize(
    ("shape", "cost", "wear"),
    [(0.6, 10, "fails early"), (1, 10, "no trend shown"), (3, 1, "wears out")],
)
def test_replacing_early_does_not_pay_without_wear_or_a_dearer_failure(shape, cost, wear):
    result = fit_lives(of_shape(shape), **ROLES, planned_cost=1, failure_cost=cost)
    assert (result.wear, result.replace_at) == (wear, None)
    assert "pay" in result.summary()


def test_the_spares_cover_the_failures_that_follow_even_from_a_rough_fit():
    covered, expected, came = [], 0, 0
    for seed in range(300):
        rng = np.random.default_rng(seed)
        life = 100 * rng.weibull(2, 600)
        table = watched(life, rng, 35)
        result = fit_lives(table, **ROLES, within=20)
        lives = np.vstack([life - table.age, 100 * rng.weibull(2, (5, 600))])
        failures = np.sum(lives.cumsum(0)[:, ~table.failed] < 20)
        covered.append(failures <= result.spares)
        expected, came = expected + result.expected_failures, came + failures
    assert stats.binom.ppf(0.005, 300, 0.95) <= sum(covered) < 300
    assert expected == pytest.approx(came, rel=0.12)


def test_wear_shows_beside_a_mode_of_early_failures():
    rng = np.random.default_rng(0)
    early, worn = 2000 * rng.weibull(0.4, 3000), 100 * rng.weibull(6, 3000)
    table = watched(np.minimum(early, worn), rng)
    table["failed"] = np.where(table.failed, np.where(early < worn, "fitting", "wear"), "ok")
    result = fit_lives(table, **ROLES, failed_when="!=ok", planned_cost=1, failure_cost=8)
    assert result.modes.set_index("mode")["shape"].to_dict() == pytest.approx(
        {"fitting": 0.4, "wear": 6}, rel=0.1
    )
    ages = np.linspace(0.01, 150, 15_000)
    lasts = np.exp(-((ages / 2000) ** 0.4) - (ages / 100) ** 6)
    assert result.replace_at == pytest.approx(
        ages[np.argmin((8 - 7 * lasts) / lasts.cumsum())], rel=0.05
    )


def test_a_law_that_fits_clearly_better_decides_and_groups_keep_their_own_risk():
    rng = np.random.default_rng(0)
    table = watched(rng.lognormal(3, 1, 3000), rng)
    assert fit_lives(table, **ROLES).law == "lognormal"
    weak = np.arange(4000) % 2 == 0
    life = np.where(weak, 40, 400) * rng.weibull(2, 4000)
    table = watched(life, rng, 60).assign(weak=weak)
    result = fit_lives(table, **ROLES, within=15)
    assert result.differ == ("weak",)
    assert result.expected_failures == pytest.approx(
        np.sum(~table.failed & (life < table.age + 15)), rel=0.1
    )


def test_it_is_saved_and_reported(tmp_path):
    result = fit_lives(of_shape(2), **ROLES, within=10, planned_cost=1, failure_cost=5)
    result.save(tmp_path / "saved")
    assert kingpost.load(tmp_path / "saved").to_json() == result.to_json()
    assert "Weibull paper" in result.write_report(tmp_path / "report").read_text()


def test_groups_that_each_wear_out_do_so_when_mixed_too():
    rng, make = np.random.default_rng(0), np.tile(["a", "b"], 300)
    life = np.where(make == "a", 30, 600) * rng.weibull(3, 600)
    table = pd.DataFrame({"make": make, "age": life, "failed": life < np.quantile(life, 0.98)})
    result = fit_lives(table, **ROLES, planned_cost=1, failure_cost=6)
    assert result.weibull["shape"][0] < 1
    assert (result.wear, result.replace_at) == ("wears out", None)
    assert "Replace make a at" in result.summary()


def test_a_make_with_no_failure_yet_adds_to_the_spares():
    rng, make = np.random.default_rng(0), np.tile(["a", "b"], 500)
    table = watched(np.where(make == "a", 60, 120) * rng.weibull(2, 1000), rng).assign(make=make)
    young = pd.DataFrame({"age": rng.uniform(0, 2, 400), "failed": False, "make": "new"})
    before, after = (
        fit_lives(one, **ROLES, within=30) for one in (table, pd.concat([table, young]))
    )
    assert after.spares > before.spares + 50


@pytest.mark.parametrize("tag", [None, "why"])
def test_modes_may_be_blank_for_survivors_and_one_stray_makes_no_difference(tag):
    table = of_shape(2)
    why = pd.Series(np.tile(["seal", "shaft"], 200)).where(table.failed)
    why[why.first_valid_index()] = "stray"
    result = fit_lives(table.assign(why=why), **ROLES, tag=tag)
    assert (result.law, result.modes.failures.sum()) == ("Weibull", table.failed.sum())


def test_in_a_list_of_replacements_a_lifes_mode_is_that_of_the_row_that_ends_it():
    rng = np.random.default_rng(0)
    worn, early = 100 * rng.weibull(5, (50, 30)), 300 * rng.weibull(0.7, (50, 30))
    times, why = np.minimum(worn, early).cumsum(1), np.where(worn < early, "wear", "early")
    rows = pd.DataFrame({"unit": np.arange(1500) // 30, "time": times.ravel(), "why": why.ravel()})
    result = fit_lives(rows[rows.time < 1200], unit="unit", time="time", tag="why")
    assert result.modes.set_index("mode")["shape"].to_dict() == pytest.approx(
        {"wear": 5, "early": 0.7}, rel=0.15
    )


def test_only_those_that_still_run_are_stocked_for_in_any_order_of_rows():
    table = of_shape(2).assign(unit=np.arange(400) // 4)
    table["failed"] = np.where(
        table.failed, "failed", np.where(table.index % 4, "replaced", "running")
    )
    for rows in table, table[::-1]:
        result = fit_lives(rows, **ROLES, failed_when="failed", unit="unit", within=10)
        assert result.survivors == np.sum(table.failed == "running")
    with pytest.raises(kingpost.InputError, match="still in service"):
        fit_lives(table.replace("running", "läuft"), **ROLES, failed_when="failed", within=10)


def test_an_age_past_every_failure_is_called_extrapolated():
    life = 100 * np.random.default_rng(0).weibull(3, 20_000)
    for seen, is_beyond in ((25, True), (200, False)):
        table = pd.DataFrame({"age": life.clip(max=seen), "failed": life < seen})
        result = fit_lives(table, age="age", failure="failed", planned_cost=1, failure_cost=5)
        assert ("extrapolated" in result.summary()) == is_beyond
