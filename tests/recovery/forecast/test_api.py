import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import kingpost
from benchmarks import forecast_tasks, forecasts
from kingpost import forecast
from kingpost.recovery.forecast.models import MODELS
from kingpost.recovery.metrics.api import measure_resilience
from kingpost.runtime.errors import InputError
from kingpost.runtime.storage import load
from tests.recovery.storms import COLUMNS, plan, storms

BANDS = ["lower_95", "lower_80", "value", "upper_80", "upper_95"]
DIP = np.array([100, 100, 100, 70, 60, 66, 71, 75, 79, 82, 84, 86]) * 10.0


def single(values, dates=None, **options):
    data = pd.DataFrame({"p": values} | ({} if dates is None else {"t": dates}))
    time = None if dates is None else "t"
    return forecast(data, performance="p", time=time, **{"horizon": 4} | options)


def regions(count=4, rows=14):
    rng = np.random.default_rng(0)
    curve = np.r_[1, 1, 1 - 0.5 * 0.88 ** np.arange(rows - 2)]
    values = np.outer(1000 * np.arange(1, count + 1), curve) * rng.normal(1, 0.004, (count, rows))
    dates = np.tile(pd.date_range("2024-01-01", periods=rows), count)
    names = np.repeat(list("abcdefgh"[:count]), rows)
    return pd.DataFrame({"event": names, "date": dates, "performance": values.ravel()})


@pytest.fixture(scope="module")
def split():
    return storms(past=12)


@pytest.fixture(scope="module")
def result(split):
    return forecast(split[0], **COLUMNS, future=plan(split[1]), jobs=1)


@pytest.mark.parametrize(("task", "most"), [("recessions", 0.55), ("states", 0.95), ("maria", 0.8)])
def test_real_recoveries(shared, task, most):
    scores = forecasts.score(getattr(forecast_tasks, task)(), forecasts.default)
    assert scores["ratio"] <= most
    assert 0.7 <= scores[80] <= 0.9


def test_ranges_for_dates_cover_about_as_stated():
    covered = [row["covered"] for row in forecasts.date_ranges("recovery-w", seed=0)]
    assert len(covered) > 40
    assert 0.65 <= np.mean(covered) <= 0.95


def test_learns_from_past_storms(split, result):
    actual, last = split[1].performance.to_numpy(), split[0].performance.iloc[-1]
    assert np.abs(result.forecast.value - actual).mean() < 0.25 * np.abs(last - actual).mean()
    assert result.models.weight.sum() == pytest.approx(1)
    assert result.covariates == "known ahead"


def test_past_events_in_one_series_are_examples():
    seen, outcome = storms(past=12)
    ahead = single(seen.performance.to_numpy(), horizon=len(outcome)).forecast.value
    actual, last = outcome.performance.to_numpy(), seen.performance.iloc[-1]
    assert np.abs(ahead - actual).mean() < 0.4 * np.abs(last - actual).mean()


def test_a_lone_curve_has_the_prior_alone_and_says_so():
    found = single(DIP[:7], horizon=12)
    assert found.models.model.tolist() == ["prior"]
    assert any("past events" in note for note in found.notes)


@pytest.mark.parametrize("name", MODELS)
def test_each_model_runs_by_name_on_the_shortest_curve(name):
    found = single(DIP[2:6], model=name)
    assert found.models.model.tolist() == [name]
    assert np.isfinite(found.forecast[BANDS]).all(axis=None)


def test_with_past_events_too_units_names_and_the_horizon_change_nothing(split):
    seen = split[0].rename(columns={"performance": "pct", "crews": "x"})
    seen = seen.assign(pct=seen.pct * 4096, x=seen.x / 64)
    plain = forecast(split[0], **COLUMNS, horizon=3, bounds=(0, 2))
    other = forecast(seen, **COLUMNS | {"performance": "pct"}, horizon=200, bounds=(0, 8192))
    first = other.forecast.groupby("event").head(3)
    np.testing.assert_allclose(first[BANDS] / 4096, plain.forecast[BANDS], rtol=1e-4)
    pd.testing.assert_frame_equal(plain.recovery.iloc[:, :-1], other.recovery.iloc[:, :-1])


def counts(**curves):
    rows = [
        (name, 8.0 + row - len(own), out)
        for name, own in curves.items()
        for row, out in enumerate(own)
    ]
    return pd.DataFrame(rows, columns=["event", "date", "performance"])


def test_a_curve_may_start_better_than_its_baseline():
    data = counts(a=[0, 0, 900, 4000, 3500, 2900, 2300, 1900], b=[500, 400, 300, 200])
    found = forecast(data, **COLUMNS, lower_is_better=True, baseline=10, horizon=5).forecast
    assert found.value.between(0, 1900).all()


@pytest.mark.parametrize("reported", [[5000], [5000, 4800]])
def test_a_region_that_has_only_begun_to_report_is_in_an_event(reported):
    data = counts(a=[0, 0, 900, 4000, 3500, 2900, 2300, 1900], b=reported)
    found = forecast(data, **COLUMNS, lower_is_better=True, horizon=5)
    assert found.curves.state.tolist() == ["in an event"] * 2
    assert (found.forecast.upper_80 > found.forecast.lower_80 + 100).all()


def test_a_quiet_region_keeps_to_its_own_scale_beside_large_ones():
    rng, hours = np.random.default_rng(0), np.arange(40)
    storm = np.minimum((hours - 5).clip(0) / 6, 0.93 ** (hours - 11.0))
    curves = {f"r{k}": 2e4 * k * storm * rng.lognormal(0, 0.2, 40) for k in range(1, 7)}
    data = counts(**curves, quiet=rng.integers(0, 5, 40))
    for past_peak, most in ((False, 50), (True, 4)):
        found = forecast(data, **COLUMNS, lower_is_better=True, horizon=72, past_peak=past_peak)
        assert found.forecast[found.forecast.event == "quiet"].upper_95.max() <= most


def test_regions_that_start_late_do_not_let_models_copy_their_neighbours():
    rng = np.random.default_rng(0)
    walk = 100 + rng.normal(size=120).cumsum()
    dates = pd.date_range("2024-01-01", periods=120)
    data = pd.concat(
        pd.DataFrame(
            {"event": f"r{k}", "date": dates, "performance": walk + rng.normal(0, 0.1, 120)}
        )[60 * (k < 4) :]
        for k in range(12)
    )
    assert forecast(data, **COLUMNS, horizon=10).models.error_ratio.min() > 0.7


def test_a_future_of_times_alone_is_a_horizon(split):
    seen = split[0][["date", "performance"]]
    roles = {"performance": "performance", "time": "date"}
    plain = forecast(seen, **roles, horizon=60)
    for rows in (2, 60):
        found = forecast(seen, **roles, future=pd.DataFrame({"date": plain.forecast.time[:rows]}))
        np.testing.assert_allclose(found.forecast.value, plain.forecast.value[:rows], rtol=1e-6)
        pd.testing.assert_series_equal(found.recovery.date, plain.recovery.date)


def test_a_driver_that_resembles_the_output_is_kept():
    rng = np.random.default_rng(0)
    pumps = np.r_[rng.integers(2, 7, 119), 2]
    data = pd.DataFrame({"p": 70 * pumps + rng.normal(0, 3, 120), "pumps": pumps})
    found = forecast(data, performance="p", future=pd.DataFrame({"pumps": [6] * 7}))
    np.testing.assert_allclose(found.forecast.value, 420, rtol=0.05)


def test_scenarios_give_effects_their_real_size():
    effects = pd.concat(forecasts.scenario_effects("recovery-v", 20, seed) for seed in range(3))
    shares = effects.forecast / effects.true
    assert shares.min() > 0.25
    assert shares.groupby(level=0).median().between(0.7, 1.3).all()


@pytest.mark.parametrize("horizon", [3, 4, 30])
def test_a_region_that_is_late_in_reporting_stays_in_the_system(horizon):
    found = forecast(regions()[:-4], **COLUMNS, horizon=horizon, system=True)
    assert found.system.time.tolist() == list(pd.date_range("2024-01-15", periods=horizon))
    assert found.system.value[0] == pytest.approx(10_000 * (1 - 0.5 * 0.88**12), rel=0.03)


def test_same_result_for_any_jobs_and_any_order_of_the_future(split, result):
    shuffled = plan(split[1]).sample(frac=1, random_state=0).iloc[:, ::-1]
    again = forecast(split[0], **COLUMNS, future=shuffled, jobs=2)
    assert again.to_dict() == result.to_dict()


def test_saves_and_loads(result, tmp_path):
    result.save(tmp_path / "forecast")
    assert load(tmp_path / "forecast").to_dict() == result.to_dict()


@settings(max_examples=15)
@given(
    st.lists(st.sampled_from([0, 0.2, 0.5, 0.9, 1, 1, np.nan]), max_size=25),
    st.booleans(),
    st.integers(1, 30),
)
def test_bands_are_finite_ordered_and_within_evident_bounds(values, lower_is_better, horizon):
    options = {"horizon": horizon, "lower_is_better": lower_is_better, "baseline": 0.95}
    found = single([1, 1, 0.4, 0.5, *values], **options)
    table = found.forecast[BANDS].to_numpy()
    assert (np.diff(table, axis=1) >= 0).all()
    assert min(table.min(), found.paths[""].min()) >= 0
    assert max(table.max(), found.paths[""].max()) <= 1
    json.dumps(found.to_dict(), allow_nan=False)


def test_an_index_may_pass_its_first_value_unless_bounded():
    index = [1, 0.98, 0.95, 0.94, 0.95, 0.965, 0.98, 0.995]
    assert single(index).forecast.upper_80.max() > 1
    assert single([1, 0.999, 0.995, 0.993, 0.992, 0.994, 0.997]).forecast.upper_95.max() > 1
    assert single(index, bounds=(0, 1)).forecast.upper_95.max() == 1
    assert single(DIP, total=1000, horizon=30).forecast.upper_95.max() == 1000


def test_units_and_direction_do_not_matter():
    values = DIP - 900
    plain, scaled = single(values), single(-1e6 * values, lower_is_better=True)
    np.testing.assert_allclose(-1e6 * plain.forecast[BANDS], scaled.forecast[BANDS[::-1]])
    pd.testing.assert_frame_equal(plain.recovery, scaled.recovery)


@pytest.mark.parametrize("frequency", ["MS", "ME", "W-FRI", "15min", "B"])
def test_dates_continue_the_calendar(frequency):
    dates = pd.date_range("2023-01-01", periods=16, freq=frequency)
    assert single(DIP, dates[:12]).forecast.time.tolist() == dates[12:].tolist()


def test_gaps_are_real_time():
    days = np.array([0, 1, 2, 3, 4, 5, 7, 10])
    shortfall = np.r_[0, 0, 0, 40, 40, 40, 20, 20]
    ahead = single(200.0 - shortfall, days, model="hyperbolic", horizon=4).forecast
    # Half was regained in the 5 days since the trough was last seen, or 6 counting that one.
    assert ahead.value.iloc[-1] == pytest.approx(200 - 40 / (1 + 10 / 6))


def test_a_weekly_cycle_is_carried_on():
    days = pd.date_range("2024-01-01", periods=77)
    noise = np.random.default_rng(0).normal(1, 0.01, 77)
    riders = 1000 * noise * np.where(days.day_of_week > 4, 0.4, 1)
    ahead = single(riders[:70], days[:70], horizon=7).forecast
    np.testing.assert_allclose(ahead.value, riders[70:], rtol=0.06)


def test_horizon_does_without_the_covariates_future(split):
    found = forecast(split[0], **COLUMNS, horizon=3)
    assert found.covariates == "known up to now"
    assert found.forecast.groupby("event").size().tolist() == [3] * 13


def test_a_second_shock_is_later_and_costlier_and_named_as_the_driver():
    seen, outcome = storms("recovery-w", past=20, seen=9, days=40)
    calm = plan(outcome).assign(shock=0.0)
    struck = calm.assign(shock=np.where(np.isin(np.arange(len(calm)), [6, 7]), 0.3, 0))
    found = forecast(seen, **COLUMNS, future={"struck": struck, "calm": calm, "same": struck})
    table = found.scenarios.set_index("scenario")
    assert table.extra_loss["calm"] < -0.5
    assert table.extra_loss["same"] == 0
    assert "shock" in found.drivers.covariate[:2].tolist()
    assert found.drivers.set_index("covariate").net_effect["shock"] < 0
    assert sum("what went together" in note for note in found.notes) == 1


def test_warns_of_future_values_beyond_those_seen(split):
    for crews, warned in ((10, False), (500, True)):
        future = plan(split[1]).assign(crews=crews, spending=10)
        notes = forecast(split[0], **COLUMNS, future=future, model="linear").notes
        assert any("'crews' lie outside" in note for note in notes) == warned


def test_regions_add_up_to_a_system_with_its_own_date():
    found = forecast(regions(), **COLUMNS, horizon=30, system=True)
    sums = found.forecast.groupby("time")[BANDS].sum()
    np.testing.assert_allclose(found.system.value, sums.value)
    width = (found.system.upper_80 - found.system.lower_80).mean()
    assert 0.4 < width / (sums.upper_80 - sums.lower_80).mean() < 1.05
    assert found.curves.baseline[0] == pytest.approx(10_000, rel=0.01)
    assert (found.recovery.event == "(system)").sum() == 5


def test_shares_are_weighted_by_their_totals():
    data = regions(2).assign(customers=lambda d: np.where(d.event == "a", 1000, 3000))
    data["performance"] /= 2100
    found = forecast(data, **COLUMNS, total="customers", bounds=(0, 1), horizon=3, system=True)
    values = found.forecast.pivot_table("value", "time", "event")
    np.testing.assert_allclose(found.system.value, 0.25 * values.a + 0.75 * values.b)


@pytest.mark.parametrize("peak", [0.98, 1.9, 99])
def test_small_amounts_are_summed(peak):
    data = regions()
    data["performance"] *= peak / data.performance.max()
    found = forecast(data, **COLUMNS, horizon=3, system=True)
    np.testing.assert_allclose(found.system.value, found.forecast.groupby("time").value.sum())


def test_only_a_share_has_a_ceiling():
    rising = single(np.linspace(0.1, 0.98, 12), lower_is_better=True, horizon=8).forecast
    assert rising.upper_80.iloc[-1] > 1
    served = np.r_[np.linspace(0.999, 0.995, 6), 1 - 0.6 * 0.7 ** np.arange(8)]
    assert single(served, horizon=30).forecast.upper_95.max() == 1


def test_finished_storms_are_left_out_of_the_tables_and_the_system():
    now = regions(2)
    then = now.assign(event="0" + now.event, date=now.date - pd.Timedelta(days=25))
    data = pd.concat([then, now.iloc[:-1]])  # One region is a day late in reporting.
    found = forecast(data, **COLUMNS, horizon=30)
    assert found.summary().startswith("Of 2 curves, 2 are in an event")
    assert found.tables()["Recovery dates"].event.unique().tolist() == ["a", "b"]
    assert set(found.forecast.event) == {"a", "b", "0a", "0b"}
    sums = found.forecast[found.forecast.event >= "a"].groupby("time").value.sum()
    system = forecast(data, **COLUMNS, horizon=30, system=True).system
    np.testing.assert_allclose(system.value[:-1], sums.iloc[1:-1])


def test_curves_timed_from_their_own_starts_are_all_present():
    data = regions(3).assign(date=np.tile(np.arange(14), 3)).iloc[:-6]
    assert forecast(data, **COLUMNS, horizon=2).summary().startswith("Of 3 curves")


def test_storms_months_apart_are_no_system():
    seen, outcome = storms(present=2)
    with pytest.raises(InputError, match="at the same time"):
        forecast(seen, **COLUMNS, future=plan(outcome), system=True, model="last")


def test_a_copy_of_the_performance_is_set_aside_and_needs_no_future(split, result):
    seen = split[0].assign(out=1000 * (1 - split[0].performance))
    found = forecast(seen, **COLUMNS, future=plan(split[1]), jobs=1)
    pd.testing.assert_frame_equal(found.forecast, result.forecast)
    assert any("Set aside" in note and "'out'" in note for note in found.notes)


def test_outages_need_their_direction():
    with pytest.raises(InputError, match="lower_is_better"):
        single([3, 5, 4, 9000, 5000, 2000, 900, 300, 100, 30, 10, 5])


@pytest.mark.parametrize("rows", [12, 40])
@pytest.mark.parametrize("top", [0.9, 65, 100, 5000])
def test_the_baseline_is_that_of_metrics(top, rows):
    values = top * np.minimum(1.02 - 0.9 * 0.8 ** np.arange(rows), 1)
    measured = measure_resilience(pd.DataFrame({"p": values}), performance="p")
    unknown = measured.curves.baseline_from[0] == "highest"
    expected = np.nan if unknown else measured.series.baseline.iloc[-1]
    assert single(values).curves.baseline[0] == pytest.approx(expected, nan_ok=True)


def test_years_read_as_years_and_past_dates_as_past():
    years = np.arange(2000.0, 2020)
    values = np.where(years < 2005, 100, 100 - 40 * np.exp((2005 - years) / 8))
    found = single(values, years, horizon=10, reach=97, by=2026)
    assert "2,0" not in repr(found)
    assert found.tables()["Recovery dates"].iloc[0].tolist() == [
        "50%",
        "already, in 2011",
        "–",
        "–",
    ]


def test_a_second_storm_does_its_own_damage_within_wider_bands():
    """Nine past curves of one storm each; the present three are struck again after 48 hours."""
    rng, hours, curves = np.random.default_rng(0), np.arange(120), []
    for number in range(12):
        wind = 5 + rng.uniform(18, 34) * np.exp(-(((hours - 24) / 6) ** 2))
        wind += (number >= 9) * 28 * np.exp(-(((hours - 78) / 6) ** 2)) + rng.normal(0, 0.5, 120)
        out = np.convolve(0.00015 * (wind - 15).clip(0) ** 2, 0.96**hours)[:120]
        dates = pd.date_range(f"{2000 + number // 3}", periods=120, freq="h")
        columns = {"event": f"c{number:02}", "date": dates, "performance": 1 - out, "wind": wind}
        curves.append(pd.DataFrame(columns))
    data = pd.concat(curves)
    ahead = (data.event >= "c09") & (data.index >= 48)
    found = forecast(data[~ahead], **COLUMNS, future=plan(data[ahead])).forecast
    actual = data.performance[ahead].to_numpy()
    assert np.mean((found.lower_95 <= actual) & (actual <= found.upper_95)) > 0.9
    value, width = (np.reshape(x, (3, 72)) for x in (found.value, found.upper_80 - found.lower_80))
    assert (width[:, 35] > 3 * width[:, 10]).all()
    falls = value[:, 20] - value[:, 20:].min(axis=1)
    assert 0 < falls.max() < 2 * falls.min()  # The same wind, whatever the first hit was.


def test_chance_of_a_level_agrees_with_the_band_and_grows_with_time():
    level = single(DIP).forecast.upper_80[0]
    soon, later = (single(DIP, reach=level, by=by).chances.probability[0] for by in ("12", None))
    assert soon == pytest.approx(0.1, abs=0.03)
    assert later > soon


def test_a_date_may_lie_beyond_the_horizon():
    found = single(DIP, horizon=1)
    mostly = found.recovery.set_index("share").loc[0.9]
    assert mostly.date > found.forecast.time[0]
    assert mostly.probability < 0.1


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda future: {"future": future, "horizon": 2}, "either `horizon`"),
        (lambda future: {"horizon": 0}, "`horizon` must"),
        (lambda future: {"horizon": 10**9}, "`horizon` must"),
        (lambda future: {"horizon": 2, "model": "lsmt"}, "'lstm'"),
        (lambda future: {"horizon": 2, "by": "2001-01-01"}, "`by` needs `reach`"),
        (lambda future: {"horizon": 2, "reach": 1, "by": "soon"}, "`by`: write 'soon' like"),
        (lambda future: {"horizon": 2, "reach": 1, "by": "1990-01-01"}, "`by` must be a time from"),
        (lambda future: {"horizon": 2, "bounds": (0, 0.5)}, "outside `bounds`"),
        (lambda future: {"horizon": 2, "reach": 95}, "`reach` 95 does not fit .* to 1"),
        (lambda future: {"future": future.drop(columns="crews")}, "'crews'"),
        (lambda future: {"future": future.assign(event="other")}, "'other'"),
        (lambda f: {"future": f.assign(date=f.date - pd.Timedelta(days=99))}, "later rows"),
        (lambda future: {"future": {"a": future, "b": future[1:]}}, "same rows"),
    ],
)
def test_refusals(split, change, message):
    with pytest.raises(InputError, match=message):
        forecast(split[0], **COLUMNS, **change(plan(split[1])))


def test_too_few_rows_are_refused():
    with pytest.raises(InputError, match="at least 4 values of 'p'"):
        single([1, np.nan, 0.5, 0.6])


def test_command(command, tmp_path, split, result):
    split[0].to_csv(tmp_path / "storms.csv", index=False)
    plan(split[1]).to_csv(tmp_path / "plan.csv", index=False)
    options = [word for name, column in COLUMNS.items() for word in (f"--{name}", column)]
    done = command("forecast", "storms.csv", *options, "--future", "plan.csv", "--json")
    rows = pd.DataFrame(json.loads(done.stdout)["forecast"])
    assert set(rows) == {"event", "time", *BANDS}
    np.testing.assert_allclose(rows[BANDS], result.forecast[BANDS])


def test_a_future_that_also_covers_observed_rows_says_that_they_were_dropped():
    data = kingpost.simulate_recoveries("recovery-v", events=3, days=24).data
    roles = {"performance": "performance", "time": "date", "event": "event"}
    result = kingpost.forecast(data[:-5], **roles, future=data[-24:].drop(columns="performance"))
    assert list(result.forecast.time) == list(data.date[-5:])
    assert any("observed" in note for note in result.notes)
