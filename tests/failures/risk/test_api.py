"""Risk on fleets whose hazards are known, and on public ones."""

import json
from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import kingpost
from benchmarks import risk
from kingpost import InputError, estimate_risk
from kingpost.simulate.utility import simulate_utility
from tests.saved.samples import HOME


@cache
def fitted(related=True, **options):
    return estimate_risk(
        risk.hazards(60, 800, 4, related=related), within=10, **risk.ROLES, **options
    )


def test_probabilities_match_the_failures_of_a_fresh_fleet():
    fresh = risk.hazards(8000, 70, 4, seed=1)
    units = fitted().score(fresh[fresh.cycle < 60]).units.set_index("unit")
    failed = fresh[fresh.cycle >= 60].groupby("unit").failure.any().rename(str)[units.index]
    quarters = units.assign(failed=failed).groupby(pd.qcut(units.probability, 4), observed=True)
    means = quarters[["probability", "failed"]].mean()
    assert means.failed.tolist() == pytest.approx(means.probability.tolist(), rel=0.3, abs=0.008)
    assert means.failed.iloc[-1] > 4 * means.failed.iloc[0]
    assert fitted().basis == "signals"
    assert all("s0" in names for names in units.signals[:20])


def test_unrelated_signals_get_the_base_rate_and_the_exponential_life():
    result = fitted(related=False)
    assert result.basis == "base rate"
    assert result.units.probability.tolist() == pytest.approx(
        [1 - 0.997**10] * len(result.units), rel=0.2
    )
    assert result.units.remaining[0] == pytest.approx(np.log(2) / 0.003, rel=0.2)
    assert not result.units.alarm.any()


def test_with_no_telling_signal_it_falls_back_to_age():
    rng = np.random.default_rng(0)
    lives = (100 * rng.weibull(4, 80)).astype(int) + 2
    log = pd.concat(
        [
            pd.DataFrame({"unit": u, "cycle": range(n), "failure": np.arange(n) == n - 1})
            for u, n in enumerate(lives)
        ]
    )
    log["noise"] = rng.normal(size=len(log))
    now = pd.DataFrame({"unit": ["young", "old"], "cycle": [10, 90], "noise": 0.0})
    result = estimate_risk(log, within=10, now=now, **risk.ROLES)
    assert (result.basis, list(result.units.unit)) == ("age", ["old", "young"])
    assert result.units.probability[0] == pytest.approx(1 - np.exp(0.9**4 - 1), abs=0.1)
    assert "age alone" in result.summary()


@settings(max_examples=15, deadline=None, derandomize=True)
@given(st.integers(0, 1000), st.integers(1, 150))
def test_no_later_row_changes_an_earlier_score(seed, cut):
    rows = risk.hazards(1, 200, 4, seed).assign(
        unit="new", failure=lambda own: own.failure & (own.cycle < cut - 1)
    )
    whole, early = fitted().score(rows), fitted().score(rows[:cut])
    whole, early = (one.history.set_index("time").probability for one in (whole, early))
    assert early.index[-1] == cut - 1
    assert whole[early.index].tolist() == pytest.approx(early.tolist(), rel=1e-4)


def test_a_budget_or_costs_set_the_alarm():
    usual, sparing = fitted().alarm, fitted(false_alarms=0.3).alarm
    assert sparing.false_alarms < 0.5 < usual.false_alarms
    assert sparing.caught < usual.caught
    assert fitted(miss_cost=1000, visit_cost=50).alarm.threshold == 0.05


def test_one_machine_gets_the_mode_that_its_warning_announces():
    log = kingpost.simulate_plant("modes").data
    result = estimate_risk(log, failure="failure", failed_when="mode*", time="time", within="12h")
    now = (
        log[:200].drop(columns="failure").assign(C1=0, C2=lambda own: own.index == 199, C3=0, C4=0)
    )
    unit = result.score(now).units.iloc[0]
    assert (unit["mode"], unit.signals[0], unit.alarm) == ("mode2", "C2", True)


@pytest.mark.parametrize(
    ("spoil", "doubt"),
    [
        (lambda own: own.s0.where(own.cycle < 80), "s0 has had no value"),
        (lambda own: own.s0.where(own.cycle < 80, -2.5), "s0 has not moved"),
        (lambda own: own.s0 - 20, "s0 is far outside"),
        (lambda own: own.s0.where(own.cycle > 98), "too short"),
    ],
)
def test_a_signal_that_cannot_be_believed_clears_no_unit(spoil, doubt):
    calm = risk.hazards(1, 100, 4, seed=3).assign(unit="new", s0=lambda own: own.s0 / 10 - 2.5)
    calm = calm.drop(columns="failure")
    clean, spoilt = fitted().score(calm), fitted().score(calm.assign(s0=spoil))
    assert clean.units.doubt[0] is None
    assert doubt in spoilt.units.doubt[0]
    assert doubt in spoilt.summary()
    assert spoilt.units.probability[0] > 2 * clean.units.probability[0] > 0


def test_sparser_rows_than_the_logs_are_refused():
    with pytest.raises(InputError, match="log's rate"):
        fitted().score(risk.hazards(1, 100, 4)[::8].drop(columns="failure"))


def test_a_result_of_the_old_model_opens_but_does_not_score():
    old = kingpost.load(HOME / "format-1-version-0.2.0/risk.kingpost")
    assert "Fit again" in old.summary()
    with pytest.raises(InputError, match="Fit again"):
        old.score(pd.DataFrame({"a": [0]}))


def test_a_saved_result_scores_alike_and_is_reported(tmp_path):
    now = risk.hazards(5, 100, 4, seed=2).drop(columns="failure")
    fitted().save(tmp_path / "saved")
    again = kingpost.load(tmp_path / "saved", kingpost.Risk).score(now)
    assert json.loads(again.to_json()) == json.loads(fitted().score(now).to_json())
    assert "Whether the probabilities hold" in again.write_report(tmp_path / "report").read_text()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"within": "3d"}, "since the times are numbers"),
        ({"within": 0.1}, "shorter than"),
        ({"within": 5000}, "longer than"),
        ({"miss_cost": 5}, "either"),
        ({"false_alarms": -1}, "above zero"),
        ({"now": pd.DataFrame({"unit": [1], "cycle": [1], "s1": [0.0]})}, "lacks the signals 's0'"),
    ],
)
def test_a_fault_in_the_input_is_named(options, message):
    with pytest.raises(InputError, match=message):
        estimate_risk(risk.hazards(30, 800, 2), **risk.ROLES, **{"within": 10} | options)


@pytest.mark.parametrize(("stopped", "regimes", "most"), [(0, 0, 11), (1, 0, 13.5), (0, 1, 13)])
def test_turbofans(shared, stopped, regimes, most):
    found = risk.turbofans(stopped, regimes)
    assert found["RMSE"] <= most
    assert 0.7 <= found["80% range holds"] <= 0.9


def test_the_default_alarm_does_as_well_as_the_true_rule_of_a_fleet(shared):
    ours, rule = risk.azure(days=12)
    assert ours["Caught"] >= 0.9
    assert ours["Precision"] >= rule["Precision"] - 0.03


@cache
def listed():
    """A list in which every event is a failure, and some units have more; and its model."""
    rng = np.random.default_rng(0)
    unit = np.repeat(range(60), rng.poisson(np.tile([2, 25], 30)))
    when = pd.Timestamp("2020") + pd.to_timedelta(rng.integers(0, 900, len(unit)), "D")
    events = pd.DataFrame({"unit": unit, "when": when, "tag": rng.choice(["a", "b"], len(unit))})
    roles = {"tag": "tag", "time": "when", "unit": "unit"}
    log = kingpost.tables.from_events(events[events.when < "2022"], **roles, until="2022-01-01")
    return events, estimate_risk(log, failure="failure", time="time", unit="unit", within="20d")


def test_a_list_scores_now_as_it_did_in_the_log():
    events, result = listed()
    again = result.score(events[events.when < "2022"], until="2022-01-01")
    assert result.basis == "signals"
    pd.testing.assert_frame_equal(again.units, result.units)


@pytest.mark.parametrize("since", ["2021-12-01", "2022-01-01"])
def test_a_new_list_need_hold_only_the_events_since_the_log(since):
    events, result = listed()
    whole, recent = (result.score(own).units for own in (events, events[events.when >= since]))
    pd.testing.assert_frame_equal(recent, whole)


def test_a_budget_that_was_not_kept_is_owned_up_to():
    result = fitted(false_alarms=0.3)
    missed = replace(result, alarm=replace(result.alarm, false_alarms=3))
    assert "more than you asked" in missed.summary()
    assert "far off" not in result.summary()


def test_chances_hold_where_only_some_failures_give_warning():
    result = kingpost.estimate_risk(
        simulate_utility(0).log, failure="down", time="time", unit="station", within="1d"
    )
    table = result.calibration
    # The bins between have too few spans behind them to show a miss of this size.
    check = table[(table.rows > 300) | (table.predicted > 0.8)]
    assert check.predicted.max() > 0.8
    assert (check.predicted - check.observed).abs().max() < 0.12
