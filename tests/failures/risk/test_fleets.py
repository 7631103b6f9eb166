"""Fleets whose hazards are known, as lists, logs and tables of lives."""

from copy import deepcopy
from functools import cache

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import binom

import kingpost
from benchmarks import risk_fleets as fleets
from kingpost import InputError, estimate_risk

LIST = {"tag": "cause", "time": "time", "unit": "unit", "since": 0, "until": 1000}


def poisson_list(rates, seed=0):
    rng = np.random.default_rng(seed)
    unit = np.repeat(np.arange(len(rates)), rng.poisson(1000 * rates))
    return pd.DataFrame({"unit": unit, "time": rng.uniform(0, 1000, len(unit)), "cause": "fault"})


def test_the_sweep_of_known_hazards():
    found = pd.DataFrame([fleets.judge_known(seed) for seed in range(5000, 5018)])
    assert np.sum(~found["With the count's own error"]) <= binom.isf(0.05, len(found), 0.05)


def test_equal_units_seldom_get_unequal_chances():
    register = pd.DataFrame(
        {"unit": range(300), "make": [*"abc"] * 100, "size": np.arange(300) % 41}
    )
    lists = (poisson_list(np.full(300, 5e-4), seed) for seed in range(60))
    chances = (
        estimate_risk(one, **LIST, fleet=register, within=50).units.probability for one in lists
    )
    assert sum(one.max() > 1.2 * one.min() for one in chances) <= binom.isf(0.05, 60, 0.05)


@pytest.mark.parametrize("span", [5, 100, 500])
def test_a_constant_hazard_gives_every_unit_the_same_true_chance(span):
    events = poisson_list(np.full(5000, 2e-4))
    result = estimate_risk(events, **LIST, fleet=5000, within=span)
    chance = -np.expm1(-len(events) / 5e6 * span)
    assert result.units.probability.to_numpy() == pytest.approx(chance, rel=1e-3)
    assert (result.basis, result.units.alarm.any()) == ("base rate", False)
    assert (
        result.expected_failures_low
        < 5000 * -np.expm1(-2e-4 * span)
        < result.expected_failures_high
    )
    assert abs(result.check.actual - result.check.expected) < 4 * result.check.expected**0.5


def test_units_that_differ_get_the_chances_of_a_gamma_frailty():
    events = poisson_list(np.random.default_rng(1).gamma(1, 2e-3, 3000))
    units = estimate_risk(
        events, **LIST, fleet=pd.DataFrame({"unit": range(3000)}), within=100
    ).units
    seen = units.unit.astype(int).map(events.unit.value_counts()).fillna(0)
    exact = 1 - (1500 / 1600) ** (
        1 + seen
    )  # The posterior is gamma, so the count is negative binomial.
    assert abs(units.probability / exact - 1).quantile(0.99) < 0.12


def test_without_a_register_a_units_first_event_does_not_count():
    events = poisson_list(np.full(20_000, 1e-4))
    more = poisson_list(np.full(20_000, 4e-4), 1)
    result = estimate_risk(pd.concat([events, more]), **LIST, within=100)
    assert result.units.probability.mean() == pytest.approx(-np.expm1(-0.05), rel=0.1)


def test_a_unit_that_has_just_failed_is_scored_and_one_still_down_is_not():
    events = poisson_list(np.full(20, 0.01)).assign(end=lambda own: own.time)
    last = pd.DataFrame(
        {"unit": [0, 1], "time": [1000, 990], "end": [1000, 1020], "cause": "fault"}
    )
    roles = LIST | {"time": None, "on": "time", "off": "end"}
    result = estimate_risk(pd.concat([events, last]), **roles, fleet=20, within=10)
    assert {*map(str, range(20))} - {*result.units.unit} == {"1"}


def test_failures_that_are_dated_to_the_day_make_no_false_pattern():
    events = poisson_list(np.full(2000, 4e-3))
    events["time"] = fleets.dated(np.ceil(events.time))
    dates = {"since": fleets.START, "until": fleets.dated([1000])[0]}
    result = estimate_risk(events, **LIST | dates, fleet=2000, within="20d")
    assert result.units.probability.mean() == pytest.approx(-np.expm1(-0.08), rel=0.06)


def test_a_meter_that_starts_elsewhere_on_each_unit_is_an_age():
    rng = np.random.default_rng(0)
    start, life = rng.uniform(0, 900, 400).round(), 1000 * rng.weibull(5, 400)
    unit, week = np.divmod(np.arange(400 * 40), 40)
    log = pd.DataFrame(
        {"unit": unit, "time": fleets.dated(7 * week), "km": start[unit] + 10 * week}
    )
    log = log.assign(failure=log.km >= life[unit])[
        (log.km - 10 < life[unit]) & (start < life)[unit]
    ]
    result = estimate_risk(log, failure="failure", unit="unit", time="time", within="56d")
    units = result.units
    km = start[units.unit.astype(int)] + 390
    truth = -np.expm1((km / 1000) ** 5 - (km / 1000 + 0.08) ** 5)
    assert np.mean(abs(units.probability - truth)) < 0.04
    assert units.signals[0] == ("km",)
    worn = log[log.unit == int(units.unit[0])].drop(columns="failure")
    late = worn.time > worn.time.iloc[-5]
    assert result.score(worn).units.doubt[0] is None
    for km in worn.km.mask(late), worn.km.mask(late, 0), worn.km / 25:
        spoilt = result.score(worn.assign(km=km)).units
        assert "km" in spoilt.doubt[0]
        assert spoilt.probability[0] > 0.8 * result.base_rate


@pytest.mark.parametrize("grouped", [False, True])
def test_the_survivors_of_a_table_of_lives_get_their_weibull_chances(grouped):
    rng = np.random.default_rng(0)
    hot = np.arange(6000) % 2
    life, seen = np.where(hot, 50, 100) * rng.weibull(2.5, 6000), rng.integers(1, 90, 6000)
    table = pd.DataFrame({"hot": hot, "age": np.minimum(life, seen), "failed": life < seen})
    alive = table[~table.failed]
    scale = np.where(alive.hot, 50, 100)
    truth = -np.expm1((alive.age / scale) ** 2.5 - ((alive.age + 10) / scale) ** 2.5)
    given = (
        {"data": table.value_counts().reset_index(name="n"), "quantity": "n"}
        if grouped
        else {"data": table}
    )
    result = estimate_risk(**given, age="age", failure="failed", within=10)
    assert result.expected_failures == pytest.approx(truth.sum(), rel=0.06)
    assert result.check.actual == pytest.approx(result.check.expected, rel=0.1)
    new = result.score(pd.DataFrame({"hot": [1, 0], "age": [40, 40], "n": 1})).units
    assert new.probability.to_list() == pytest.approx(
        -np.expm1([0.8**2.5 - 1, 0.4**2.5 - 0.5**2.5]), rel=0.1
    )


@settings(max_examples=8, deadline=None, derandomize=True)
@given(st.integers(0, 1000), st.sampled_from([20, 100, 300]))
def test_the_chance_and_the_remaining_life_are_of_one_curve(seed, span):
    events = poisson_list(np.random.default_rng(seed).gamma(1, 5e-3, 60), seed)
    units = estimate_risk(events, **LIST, fleet=60, within=span).units
    for share, column in (
        (0.1, "remaining_lower_80"),
        (0.5, "remaining"),
        (0.9, "remaining_upper_80"),
    ):
        assert ((units[column] <= span) == (units.probability >= share)).all()


def test_the_check_uses_nothing_after_its_cut_to_forecast_from_it():
    events = poisson_list(np.full(3000, 5e-4))
    surge = poisson_list(np.full(3000, 2e-3), 1).query("time > 700")
    calm, stormy = (
        estimate_risk(own, **LIST, fleet=3000, within=300)
        for own in (events, pd.concat([events, surge]))
    )
    assert stormy.check.expected == pytest.approx(calm.check.expected, rel=1e-6)
    assert stormy.check.actual > 3 * stormy.check.expected
    assert "far off" in stormy.summary()
    assert stormy.expected_failures_high > 3 * stormy.expected_failures_low


def test_it_gives_way_to_own_rates_when_an_attribute_has_stopped_telling():
    old = np.arange(2000) % 2 == 0
    early, late = (
        poisson_list(np.where(old, 2e-3, 4e-4)),
        poisson_list(np.where(old, 4e-4, 2e-3), 1),
    )
    events = pd.concat([early.query("time < 700"), late.query("time >= 700")])
    register = pd.DataFrame({"unit": range(2000), "old": old})
    result = estimate_risk(events, **LIST, fleet=register, within=100)
    assert result.check.gave_way
    assert "own rates" in result.summary()


def test_too_few_repeats_ask_for_the_fleet():
    events = pd.DataFrame({"unit": range(20), "time": np.arange(20) ** 2 + 1, "cause": "fault"})
    with pytest.raises(InputError, match="fleet"):
        estimate_risk(events, **LIST, within=50)


@pytest.mark.parametrize("read", [fleets.gpu_cluster, fleets.azure_fleet])
def test_public_fleets_cut_by_date(shared, read):
    for row in fleets.judge_real("", *read()):
        low, high = map(int, row["Range"].split(" to "))
        assert low <= row["Failed"] <= high
        assert row["AUC"] >= max(row["Past rate's"], row["Gamma–Poisson's"])


@cache
def unequal():
    rates = np.random.default_rng(0).gamma(1, 3e-3, 200)
    events = poisson_list(rates)
    return events, estimate_risk(
        events, **LIST, fleet=pd.DataFrame({"unit": range(200)}), within=90
    )


def chances_of(result):
    return result.units.set_index("unit").probability.sort_index()


def test_a_list_needs_no_cause_and_a_second_ticket_changes_nothing():
    events, result = unequal()
    twice = pd.concat([events, events.assign(time=events.time + 0.003)]).drop(columns="cause")
    roles = LIST | {"tag": None, "fleet": pd.DataFrame({"unit": range(200)})}
    again = estimate_risk(twice, **roles, within=90)
    pd.testing.assert_series_equal(chances_of(again), chances_of(result), rtol=0.02)


def test_a_recent_storm_leaves_the_ranking_and_widens_the_range():
    (events, calm), rng = unequal(), np.random.default_rng(1)
    storm = pd.DataFrame({"unit": rng.integers(200, size=300), "time": rng.uniform(986, 988, 300)})
    both = pd.concat([events, storm.assign(cause="fault")])
    result = estimate_risk(both, **LIST, fleet=pd.DataFrame({"unit": range(200)}), within=90)
    assert chances_of(result).corr(chances_of(calm), "spearman") > 0.95
    assert calm.expected_failures < result.expected_failures < 1.4 * calm.expected_failures
    assert result.expected_failures_high > 1.5 * calm.expected_failures_high


def test_a_saved_list_is_scored_through_a_quiet_spell_but_not_a_stale_one(tmp_path):
    events, result = unequal()
    result.save(saved := tmp_path / "fleet.kingpost")
    quiet = estimate_risk(saved, until=1005)
    assert set(quiet.units.time) == {1005}
    assert quiet.expected_failures == pytest.approx(result.expected_failures, rel=0.02)
    pd.testing.assert_frame_equal(result.score(events[:0], until=1005).units, quiet.units)
    one = result.score(pd.DataFrame({"unit": [7], "time": [1005], "cause": "fault"}))
    assert chances_of(one)["7"] > 1.1 * chances_of(quiet)["7"]
    with pytest.raises(InputError, match="No failure is listed"):
        estimate_risk(saved, until=1200)


def test_a_saved_file_cannot_name_another_to_read(tmp_path):
    result = deepcopy(unequal()[1])
    result.intake.keywords["fleet"] = str(tmp_path / "other.csv")
    result.save(tmp_path / "saved")
    with pytest.raises(InputError, match="damaged"):
        kingpost.load(tmp_path / "saved")


def retiring(seed=0):
    """A log of units with one constant hazard, each of which leaves at its failure."""
    life = np.random.default_rng(seed).geometric(0.01, 200).clip(2)
    unit, day = np.divmod(np.arange(200 * 150), 150)
    log = pd.DataFrame({"unit": unit, "day": day, "failure": day == life[unit]})
    return log[day <= life[unit]], life


def test_what_is_written_only_at_a_failure_foretells_nothing():
    log, _ = retiring()
    late = log.assign(cost=log.unit.where(log.failure) % 17 * 10.0)
    results = (
        estimate_risk(one, failure="failure", unit="unit", time="day", within=10)
        for one in (log, late)
    )
    pd.testing.assert_series_equal(*map(chances_of, results))


def test_a_unit_that_left_long_ago_is_not_scored_though_times_are_numbers():
    log, life = retiring()
    result = estimate_risk(
        log[(log.unit > 99) | (log.day < 50)], failure="failure", unit="unit", time="day", within=10
    )
    assert len(result.units) == np.sum(life[100:] >= 150)


def test_levels_match_in_any_spelling_and_a_new_one_is_noted():
    rng, make = np.random.default_rng(0), np.tile(["Hot", "cool"], 500)
    life, seen = np.where(make == "Hot", 3, 9) * rng.weibull(2.5, 1000), rng.uniform(1, 6, 1000)
    table = pd.DataFrame({"make": make, "age": np.minimum(life, seen), "failed": life < seen})
    result = estimate_risk(table, age="age", failure="failed", within=1)
    new = result.score(pd.DataFrame({"make": ["Hot", "HOT", "warm", "cool"], "age": 3}))
    chances = new.units.probability
    assert chances[0] == chances[1] > chances[2] > chances[3]
    assert any("blank or new" in note for note in new.notes)


def test_failures_found_at_inspections_give_the_chances_of_exact_ones():
    rng = np.random.default_rng(0)
    life, seen = 100 * rng.weibull(2.5, 3000), 40.0 * rng.integers(1, 4, 3000)
    found = np.ceil(life / 40) * 40
    table = pd.DataFrame({"age": np.minimum(found, seen), "failed": found <= seen})
    table["good"] = table.age - 40 * table.failed
    result, ages = (
        estimate_risk(table, age="age", last_good="good", failure="failed", within=20),
        seen[found > seen],
    )
    truth = -np.expm1((ages / 100) ** 2.5 - (ages / 100 + 0.2) ** 2.5)
    assert result.expected_failures == pytest.approx(truth.sum(), rel=0.08)
