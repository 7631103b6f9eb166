import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from kingpost import forecast
from kingpost.curves.scale import Scale
from kingpost.records.curves import as_curves
from kingpost.recovery.backtest.api import backtest
from kingpost.recovery.forecast.forecaster import learn
from kingpost.recovery.forecast.futures import steps_ahead
from kingpost.recovery.forecast.history import prepare
from kingpost.recovery.forecast.models import DEFAULT
from kingpost.runtime.errors import InputError
from kingpost.runtime.storage import load
from kingpost.simulate.recoveries import simulate_recoveries
from tests.recovery.storms import COLUMNS, plan

PREDICTED = ["event", "time", "value", "lower_80", "upper_80", "lower_95", "upper_95"]
COVARIATES = ["shock", "crews", "spending"]


def staggered(starts, seed=0):
    data = simulate_recoveries(events=len(starts), days=20, seed=seed).data
    days = np.repeat(starts, 20) + data.groupby("event").cumcount()
    return data.assign(date=pd.Timestamp("2020-01-01") + pd.to_timedelta(days, unit="D"))


def spoil(data, rows, columns, seed):
    """Other values, far enough out to change any scale, bound or choice that saw them."""
    spoilt = data.copy()
    noise = np.random.default_rng(seed).normal(0, 50, (rows.sum(), len(columns)))
    spoilt.loc[rows, columns] = noise
    return spoilt


def first_fold(data, **options):
    return backtest(data, **COLUMNS, horizon=5, folds=1, **options).forecasts


@settings(max_examples=8)
@given(st.integers(0, 999), st.integers(8, 50), st.booleans(), st.sampled_from([(), "mlri"]))
def test_no_row_after_a_rolling_origin_changes_its_forecast(seed, seen, known_ahead, model):
    data = staggered([0, 3, 22, 44, 47], seed).assign(flat=0.0)
    options = {"scheme": "rolling", "seen": seen + (seen in (23, 42)), "model": model}
    options["known_ahead"] = known_ahead
    before = first_fold(data, **options)
    spoilt = spoil(data, data.date > before.origin[0], ["performance"], seed)
    given_until = before.time.max() if known_ahead else before.origin[0]
    spoilt = spoil(spoilt, data.date > given_until, [*COVARIATES, "flat"], seed)
    after = first_fold(spoilt, **options)
    pd.testing.assert_frame_equal(before[PREDICTED], after[PREDICTED], check_exact=True)
    assert (before.actual != after.actual).all()


@settings(max_examples=8)
@given(st.integers(0, 999), st.integers(4, 15), st.booleans())
def test_no_later_row_of_a_left_out_event_or_its_neighbours_changes_it(seed, seen, known_ahead):
    data = staggered([0, 2, 19, 40, 70, 100], seed)
    options = {"scheme": "events", "seen": seen, "known_ahead": known_ahead}
    before = first_fold(data, **options)
    later = (data.event <= "storm_3") & (data.date > before.origin[0])
    given = known_ahead & (data.event == "storm_1") & (data.date <= before.time.max())
    spoilt = spoil(spoil(data, later, ["performance"], seed), later & ~given, COVARIATES, seed)
    after = first_fold(spoilt, **options)
    pd.testing.assert_frame_equal(before[PREDICTED], after[PREDICTED], check_exact=True)


def test_events_apart_in_time_are_learnt_from():
    data = staggered([0, 40, 70, 100])
    spoilt = spoil(data, data.event == "storm_4", ["performance"], 0)
    one, other = (first_fold(table, scheme="events", seen=8).upper_80 for table in (data, spoilt))
    assert (one != other).any()


def test_by_default_a_fold_is_the_forecast_from_what_came_before():
    data = staggered([0, 40, 70, 100, 102, 130])
    folds = backtest(data, **COLUMNS, horizon=5, folds=2).forecasts
    fold = folds[folds.fold == 1]
    assert (data.date > fold.origin[0] + pd.Timedelta(days=25)).any()
    seen = data[data.date <= fold.origin[0]]
    history = prepare(as_curves(seen, **COLUMNS), Scale())
    forecaster = learn(history, [fold.event[0]], known_ahead=False, names=DEFAULT, seed=0)
    futures = steps_ahead(history, {fold.event[0]: len(fold)}, ())
    direct = forecaster.table(futures, forecaster.quantiles([forecaster.query(futures[0])]))
    pd.testing.assert_frame_equal(fold[PREDICTED], direct, check_dtype=False)


def long_record():
    """Three storms among months of calm. Each peaks at a known hour, and takes 46 to clear."""
    hour, peaks = np.arange(4000), [700, 1900, 3300]
    harm = sum(
        np.where(hour < p, (hour - p + 4).clip(0) / 4, np.exp(-abs(hour - p) / 20)) for p in peaks
    )
    out = 50_000 * harm + np.random.default_rng(0).uniform(50, 150, len(hour))
    time = pd.date_range("2031-01-01", periods=len(hour), freq="h")
    return pd.DataFrame({"time": time, "out": out.round()}), time[peaks]


def test_storms_are_replayed_and_their_times_scored():
    data, peaks = long_record()
    found = backtest(data, performance="out", time="time", lower_is_better=True, horizon=24)
    updates = found.updates
    assert set(updates.peak) == set(peaks)
    assert set(found.by_fold.origin) == set(updates.origin)
    since = (updates.origin - updates.peak) / pd.Timedelta(hours=1)
    np.testing.assert_allclose(since + updates.actual, 20 * np.log(10), atol=0.3)
    ours = updates[updates.forecaster == "Kingpost"]
    scores = found.restoration.set_index("forecaster").loc["Kingpost"]
    assert scores.miss == pytest.approx((ours.likely - ours.actual).abs().mean())
    published = ours.origin + pd.to_timedelta(ours.likely, unit="h")
    moves = published.groupby(ours.peak).diff().abs() / pd.Timedelta(hours=1)
    assert scores.move == pytest.approx(moves.mean())
    assert "exponential" in found.summary()


def test_the_rival_is_exact_on_an_exponential():
    days = pd.date_range("2031-01-01", periods=90)
    data = pd.DataFrame({"t": days, "p": np.r_[[100] * 10, 100 - 60 * np.exp(-np.arange(80) / 15)]})
    found = backtest(data, performance="p", time="t", baseline=100, horizon=5)
    assert found.restoration.set_index("forecaster").miss["exponential"] < 0.05


def test_a_calm_record_says_that_no_recovery_was_tested():
    data = long_record()[0][:600]
    found = backtest(data, performance="out", time="time", lower_is_better=True, horizon=6, folds=2)
    assert found.restoration.empty
    assert any("no recovery to replay" in note for note in found.notes)


@pytest.mark.parametrize("known_ahead", [False, True])
def test_a_fold_is_the_forecast_from_its_origin(known_ahead):
    data = staggered([0, 0, 0])
    fold = first_fold(data, known_ahead=known_ahead, seen=10, seed=3)
    seen = data.date <= fold.origin[0]
    future = plan(data[~seen & (data.date <= fold.time.max())])
    ahead = {"future": future} if known_ahead else {"horizon": 5}
    direct = forecast(data[seen], **COLUMNS, **ahead, seed=3).forecast
    pd.testing.assert_frame_equal(fold[PREDICTED], direct, check_exact=True, check_dtype=False)


def test_scores_of_the_last_value_on_a_straight_line(tmp_path):
    line = pd.DataFrame({"p": 58.0 - 2 * np.arange(30)})
    found = backtest(line, performance="p", horizon=3, model="last")
    assert found.by_horizon.mae.tolist() == found.by_horizon.naive_mae.tolist() == [2, 4, 6]
    assert "no better" in found.summary()
    # The line ends at zero, three steps after the last origin.
    assert found.by_horizon.mape.isna().tolist() == [False, False, True]
    assert found.to_dict()["overall"]["mape"] is None
    found.save(tmp_path / "backtest")
    assert load(tmp_path / "backtest").to_dict() == found.to_dict()


def test_random_walks_get_the_naive_error_and_honest_bands():
    steps = np.random.default_rng(1).normal(size=(30, 60))
    data = pd.DataFrame({"p": 100 + steps.cumsum(axis=1).ravel(), "e": np.arange(30).repeat(60)})
    scores = backtest(data, performance="p", event="e", horizon=6, folds=5, seen=20).overall
    assert scores["ratio"] < 1.05
    assert 0.72 <= scores["coverage_80"] <= 0.9


def test_same_result_for_any_jobs():
    data = staggered([0, 30, 60, 90])
    one, two = (backtest(data, **COLUMNS, horizon=5, folds=2, jobs=n).to_dict() for n in (1, 2))
    assert one == two
    assert one["scheme"] == "sequential"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"seen": 99}, "too little"),
        ({"seen": 0}, "seen"),
        ({"folds": 0}, "folds"),
        ({"scheme": "events"}, "several curves"),
        ({"scheme": "random"}, "scheme"),
    ],
)
def test_refusals(options, message):
    with pytest.raises(InputError, match=message):
        backtest(staggered([0]), **COLUMNS, horizon=3, **options)


def test_command(command, tmp_path):
    staggered([0]).to_csv(tmp_path / "storm.csv", index=False)
    options = ["--performance", "performance", "--time", "date", "--horizon", 3, "--folds", 2]
    document = json.loads(command("backtest", "storm.csv", *options, "--json").stdout)
    assert [row["step"] for row in document["by_horizon"]] == [1, 2, 3]


def test_a_copy_is_judged_on_the_rows_that_the_fold_sees():
    rng = np.random.default_rng(0)
    data = pd.DataFrame({"p": 100 + rng.normal(size=80).cumsum()})
    options = {"performance": "p", "horizon": 5, "known_ahead": True, "folds": 1, "seen": 30}
    out = np.r_[1000 * (200 - data.p[:30]), rng.normal(size=50)]
    found = backtest(data.assign(out=out), **options)
    pd.testing.assert_frame_equal(found.forecasts, backtest(data, **options).forecasts)
    assert any("Set aside" in note and "'out'" in note for note in found.notes)


def test_a_baseline_column_is_known_ahead_only_if_asked():
    walk = 100 + np.random.default_rng(0).normal(size=80).cumsum()
    data = pd.DataFrame({"p": walk - np.random.default_rng(1).normal(0, 0.1, 80), "normal": walk})
    options = {"performance": "p", "baseline": "normal", "horizon": 5}
    blind, told = (backtest(data, **options, known_ahead=k).overall["ratio"] for k in (False, True))
    assert told < 0.3 < 0.8 < blind


def test_outages_need_their_direction():
    data = pd.DataFrame({"p": [3, 5, 4, 9000, 5000, 2000, 900, 300, 100, 30, 10, 5]})
    with pytest.raises(InputError, match="lower_is_better"):
        backtest(data, performance="p", horizon=2)
