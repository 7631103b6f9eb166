import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import kingpost
from kingpost.recovery.compare.api import compare_models
from kingpost.runtime.errors import InputError

METHODS = "default", "published"


def curve(rows=41, seed=0, noise=0.0005):
    rng = np.random.default_rng(seed)
    shock, crews, weather = rng.random((3, rows))
    change = 0.02 * crews - 0.02 * shock + rng.normal(0, noise, rows)
    columns = {"shock": shock, "crews": crews, "weather": weather}
    return pd.DataFrame({"day": np.arange(rows), "level": 1 + change.cumsum(), **columns})


def dated(seed):
    return curve(seed=seed).assign(day=pd.date_range("2020-01-01", periods=41))


def compare(data, **options):
    small = {"neurons": [1, 3], "repeats": 4, "jobs": 1, "time": "day"}
    return compare_models(data, performance="level", **small | options)


def test_models_beat_the_naive_forecasts_when_the_covariates_drive_the_curve():
    result = compare(curve(101))
    chosen = result.best[result.best["chosen"]]
    assert all({"shock", "crews"} <= set(names) for names in chosen["covariates"])
    assert (chosen["error_ratio"] < 0.3).all()
    assert result.summary().startswith("In both tests")


def test_no_model_is_praised_when_a_naive_forecast_is_right():
    data = curve()
    data.loc[24:, "level"] = data["level"][24]
    result = compare(data)
    assert result.summary().startswith("No chosen model")
    assert "did not change" in result.summary()


def test_noise_is_hardly_ever_called_better_on_a_few_test_rows():
    def praised(data):
        return not compare(data, models="mlri").summary().startswith("No chosen model")

    unrelated = [curve(36, seed).assign(level=curve(36, seed + 99).level) for seed in range(40)]
    assert sum(map(praised, unrelated)) <= 2
    assert sum(praised(curve(36, seed)) for seed in range(10)) >= 8


def test_a_sliver_of_a_gain_is_not_called_a_win():
    result = compare(curve(101), models="mlri")
    rival = result.best["pmse"].to_numpy().repeat(2) * 1.1
    assert (
        replace(result, naive=result.naive.assign(pmse=rival))
        .summary()
        .startswith("No chosen model")
    )


@given(st.integers(0, 99), st.integers(20, 45), st.sampled_from([0.6, 0.7]), st.booleans())
def test_held_out_rows_influence_nothing_that_comes_before_their_use(seed, rows, share, validation):
    data = curve(rows, seed, noise=0.005)
    data.loc[[3, rows - 5, rows - 9], "crews"] = np.nan
    before = compare(data, models=["mlri", "gru"])
    split = before.splits.set_index("train_share").loc[share]
    later = data["day"] >= split["validation_from" if validation else "test_from"]
    data.loc[later, "level":] = 50 * np.random.default_rng(seed).normal(size=(later.sum(), 4))
    after = compare(data, models=["mlri", "gru"])

    def parts(result):
        subsets, models, best = (
            frame[frame["train_share"] == share].reset_index(drop=True)
            for frame in (result.subsets, result.models, result.best)
        )
        choice = best[["model", "covariates", "neurons", "vmse", "chosen"]]
        return [subsets, models[["epochs"]], *([] if validation else [choice])]

    for old, new in zip(parts(before), parts(after), strict=True):
        pd.testing.assert_frame_equal(old, new, check_exact=True)
    assert not before.models["pmse"].equals(after.models["pmse"])


def test_scores_match_a_calculation_by_hand():
    data = curve(noise=0.005)
    result, y = compare(data, models="mlri"), data["level"].to_numpy()
    row = result.models.iloc[1]  # 24 rows to train, 8 to validate, 8 to test
    a, b = data[list(row["covariates"])].to_numpy().T
    terms = np.c_[a * 0 + 1, a, b, a * b]
    change = terms @ np.linalg.lstsq(terms[1:25], np.diff(y)[:24])[0]
    miss = np.r_[y[24] + change[25:33].cumsum(), y[32] + change[33:].cumsum()] - y[25:]
    last_value = np.mean((y[33:] - y[32]) ** 2)
    expected = {
        "vmse": np.mean(miss[:8] ** 2),
        "pmse": np.mean(miss[8:] ** 2),
        "mse": np.mean(miss**2),
        "mape": 100 * np.mean(abs(miss / y[25:])),
        "r2_adj": 1 - np.mean(miss**2) / y[25:].var() * 15 / 13,
        "error_ratio": (np.mean(miss[8:] ** 2) / last_value) ** 0.5,
    }
    assert row[list(expected)].to_dict() == pytest.approx(expected)
    assert result.naive["pmse"][0] == pytest.approx(last_value)


def test_a_cell_depends_on_the_seed_but_not_on_jobs_or_the_rest_of_the_grid():
    whole = compare(curve(), jobs=2).models.query("model == 'rnn' and neurons == 3")
    alone, reseeded = (compare(curve(), models="rnn", neurons=3, seed=s).models for s in (0, 1))
    assert whole["pmse"].tolist() == alone["pmse"].tolist() != reseeded["pmse"].tolist()


@pytest.mark.parametrize("method", METHODS)
def test_units_do_not_matter(method):
    data = curve()
    scaled = data.assign(level=data["level"] * 2**27, crews=data["crews"] / 2**20)
    small, large = (compare(frame, method=method).models for frame in (data, scaled))
    np.testing.assert_allclose(large["pmse"], small["pmse"] * 2.0**54)


def test_memory_lets_recurrent_networks_learn_a_delay():
    data = curve(201)[["day", "crews"]]
    data["level"] = 1 + (0.1 * (data["crews"].shift(2, fill_value=0.5) - 0.5)).cumsum()
    without, remembering = (
        compare(data, models="gru", neurons=4, memory=rows).models["pmse"] for rows in (1, 3)
    )
    assert (remembering < without / 10).all()


def test_the_learning_rate_reaches_the_networks():
    fast, slow = (compare(curve(), models="lstm", learning_rate=r).models for r in (0.01, 0.0001))
    assert fast["mse"].median() < slow["mse"].median()


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(
    "restate",
    [
        lambda y: y.diff().round(4),
        lambda y: y.diff().shift(-1),
        lambda y: 100 * y.pct_change(),
        lambda y: (5000 * (1.5 - y)).round(),
        lambda y: y.shift(),
        np.log,
    ],
)
def test_a_restatement_of_the_performance_is_set_aside_and_named(restate, method):
    data = curve().assign(copy=lambda frame: restate(frame["level"])).drop(index=[7, 8, 15])
    data.loc[11, "copy"] = data.loc[4, "level"] = np.nan
    result = compare(data, models="mlri", method=method)
    assert list(result.set_aside) == ["copy"]
    assert any("'copy'" in note for note in result.notes)
    assert not compare(data, models="mlri", method=method, keep=["copy"]).set_aside


def test_the_indicator_of_a_dominant_shock_is_not_taken_for_a_restatement():
    data = curve().assign(storm=lambda frame: 1.0 * (frame["day"] == 5))
    data["level"] -= 5 * data["storm"].cumsum()
    assert data["storm"].corr(data["level"].diff()) < -0.999
    assert compare(data, models="mlri").subsets["covariates"][0] == ("storm",)


def test_gaps_are_real_time():
    data = curve().assign(level=lambda frame: 1 + 0.01 * frame["day"]).drop(index=[9, 30, 36, 37])
    result = compare(data, models="mlri")
    assert (result.to_frame().query("model != 'last value'")["pmse"] < 1e-20).all()
    assert any("unevenly" in note for note in result.notes)


def test_mape_is_undefined_at_a_zero_and_curves_keep_within_bounds():
    data = curve()
    data["level"] = (data["level"] - data["level"][37]).clip(lower=0)
    result = compare(data, bounds=(0, 1))
    assert result.models["mape"].isna().all()
    assert result.models["pmse"].notna().all()
    assert result.best_curves.min() == np.nanmin(result.naive_curves) == 0


@pytest.mark.parametrize("method", METHODS)
@given(st.integers(12, 16), st.integers(0, 99))
def test_short_collinear_curves_give_a_whole_result(method, rows, seed):
    data = curve(rows, seed).assign(twice=lambda frame: 2 * frame["crews"], flat=0.1)
    data[[f"noise {j}" for j in range(12)]] = np.random.default_rng(seed + 1).random((rows, 12))
    result = compare(data, models=["mlri", "ann"], neurons=1, method=method)
    assert np.isfinite(result.models["pmse"]).all()
    assert "flat" in result.set_aside
    assert "last value" in repr(result)
    json.dumps(result.to_dict(), allow_nan=False)


@pytest.mark.parametrize("method", METHODS)
def test_a_result_survives_saving(method, tmp_path):
    result = compare(curve(), method=method)
    result.save(tmp_path / "result")
    assert kingpost.load(tmp_path / "result").to_dict() == result.to_dict()


@pytest.mark.parametrize(
    ("data", "options", "message"),
    [
        (curve(11), {}, "needs 12 rows"),
        (curve(100_001), {}, "up to 100,000 rows"),
        (curve(20_000), {"neurons": range(1, 101)}, "limit is 1,000"),
        (curve(), {"ignore": ["shock", "crews", "weather"]}, "needs a covariate"),
        (curve().assign(level=lambda frame: frame["day"] // 30), {}, "does not change"),
        (curve().assign(site=["a", "b"] * 20 + ["a"]), {"event": "site"}, "one curve"),
        (pd.concat([curve(), curve(seed=1)]), {"method": "published"}, "event"),
        (pd.concat([dated(0), dated(1)]), {"time": None}, "time|event"),
        (curve(), {"method": "best"}, "method"),
        (curve(), {"models": ["cnn"]}, "model"),
        (curve(), {"neurons": 0}, "neurons"),
        (curve(), {"repeats": 10**9}, "repeats"),
        (curve(), {"learning_rate": float("nan")}, "learning_rate"),
        (curve(), {"keep": ["crew"]}, "Did you mean 'crews'"),
    ],
)
def test_what_cannot_be_compared_is_refused_with_the_cause(data, options, message):
    with pytest.raises(InputError, match=message):
        compare(data, **options)
