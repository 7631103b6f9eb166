"""One curve with no history, on which the prior alone answers."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from kingpost import forecast
from kingpost.recovery.metrics.api import measure_resilience
from kingpost.runtime.errors import InputError

BANDS = ["lower_95", "lower_80", "value", "upper_80", "upper_95"]
START = pd.Timestamp("2031-03-01")
OUT = {"performance": "out", "time": "time", "lower_is_better": True}
HOUR = pd.Timedelta(hours=1)


def hourly(values, name="out"):
    return pd.DataFrame({"time": pd.date_range(START, periods=len(values), freq="h"), name: values})


def storm(hours):
    """A peak of 100,000 at hour 31, then a decay that is 90% done 40 hours later."""
    hour, rng = np.arange(hours), np.random.default_rng(0)
    harm = np.minimum((hour - 23).clip(0) / 8, 10 ** ((31 - hour) / 40))
    return hourly((1e5 * harm * rng.normal(1, 0.015, hours) + rng.uniform(100, 500, hours)).round())


def milestone(result, share):
    return result.recovery.set_index("share").loc[share]


@st.composite
def curves(draw):
    """Counts with jumps of any size, stretches that stand still, and zeros."""
    rng, rows = np.random.default_rng(draw(st.integers(0, 10**6))), draw(st.integers(4, 60))
    moves = (
        rng.standard_t(2, rows) * draw(st.sampled_from([0.02, 0.3, 2])) * (rng.random(rows) < 0.7)
    )
    return np.exp(moves.cumsum().clip(-8, 8)) * (rng.random(rows) < draw(st.sampled_from([1, 0.9])))


def either_way(values, harm, name="p", **options):
    way = {"lower_is_better": True} if harm else {"baseline": 1.1 * values.max()}
    return forecast(hourly(values, name), performance=name, time="time", **way, **options)


@given(curves(), st.booleans(), st.sampled_from([1, 30, 5000]))
def test_no_forecast_runs_away_from_the_scale_of_its_data(values, harm, horizon):
    found = either_way(values, harm, horizon=horizon).forecast
    assert (np.diff(found[BANDS], axis=1) >= 0).all()
    assert found.lower_95.min() >= 0
    assert found.value.max() <= 3 * values.max()
    assert found.upper_95.max() <= 13 * values.max()


@given(curves(), st.booleans(), st.sampled_from([2.0**-20, 2.0**30]), st.integers(1, 40))
def test_units_names_and_the_horizon_change_nothing(values, harm, factor, horizon):
    plain = either_way(values, harm, horizon=horizon)
    other = either_way(values * factor, harm, "pct_available", horizon=100)
    np.testing.assert_allclose(
        other.forecast[BANDS][:horizon] / factor, plain.forecast[BANDS], 1e-4, 1e-5 * values.max()
    )
    dates = ["share", "date", "earliest_80", "latest_80"]
    pd.testing.assert_frame_equal(plain.recovery[dates], other.recovery[dates])


def test_the_first_hour_of_a_storm_gives_thousands_in_a_wide_band():
    end = forecast(hourly([3, 3, 2, 4, 4, 6100]), **OUT, horizon=8).forecast.iloc[-1]
    assert 1000 < end.value < 10_000
    assert end.upper_80 > 5 * end.lower_80


def test_a_storm_half_repaired_gets_its_date_in_a_closed_range():
    found = forecast(storm(44), **OUT, horizon=72)
    mostly, true = milestone(found, 0.9), START + 71 * HOUR
    assert mostly.earliest_80 < true < mostly.latest_80
    assert abs(mostly.date - true) <= 8 * HOUR
    assert found.forecast.value.iloc[-1] < 3000
    assert found.recovery.date.dropna().is_monotonic_increasing


def test_with_no_horizon_it_runs_until_restored():
    found = forecast(storm(44), **OUT)
    assert found.forecast.time.iloc[-1] >= found.recovery.date.max()


def test_a_share_that_is_already_restored_has_the_time_that_metrics_gives():
    data = storm(80)
    found, [event] = forecast(data, **OUT), measure_resilience(data, **OUT).events.itertuples()
    for share, hours in ((0.5, event.time_to_50), (0.9, event.time_to_90)):
        assert milestone(found, share).date == event.start + np.ceil(hours) * HOUR


def test_a_count_that_starts_at_its_peak_is_in_an_event():
    found = forecast(hourly(np.r_[610, 660, 700 - 10 * np.arange(37)] * 100.0), **OUT)
    assert found.curves.state.item() == "in an event"
    assert abs(milestone(found, 0.9).date - (START + 65 * HOUR)) <= 4 * HOUR


def test_the_band_allows_another_step_of_a_repair_in_steps():
    days = pd.DataFrame({"out": [600, 770, 800, 795, 710, 470, 466, 455, 447, 440]})
    found = forecast(days, performance="out", lower_is_better=True, baseline=0, horizon=30)
    assert found.forecast.lower_80[9] < 440 - 240


def test_a_climb_may_pass_100_whatever_its_name():
    values = 150 - 135 * 0.935 ** np.arange(14)
    found = forecast(hourly(values, "available"), performance="available", time="time", horizon=20)
    assert 105 < found.forecast.value.iloc[-1] < 150


def test_past_the_peak_nothing_passes_it():
    data = storm(32)
    free, told = (forecast(data, **OUT, horizon=24, past_peak=flag) for flag in (False, True))
    assert told.forecast.upper_95.max() <= data.out.max() < free.forecast.upper_80.max()
    assert milestone(told, 0.5).date < milestone(free, 0.5).date


@pytest.mark.parametrize(
    ("horizon", "steps"), [("3d", 72), ("90 min", 2), ("1 week", 168), ("5", 5)]
)
def test_a_horizon_may_be_a_span(horizon, steps):
    assert len(forecast(storm(44), **OUT, horizon=horizon).forecast) == steps


@pytest.mark.parametrize("horizon", ["3m", "30s", "soon", "-2d", "1.5"])
def test_a_horizon_that_is_unclear_is_refused(horizon):
    with pytest.raises(InputError, match="horizon"):
        forecast(storm(44), **OUT, horizon=horizon)


def test_a_closed_day_is_no_loss():
    days = pd.date_range("2024-01-01", periods=63)
    output = np.where(days.day_of_week > 4, 0, 500.0)
    data = pd.DataFrame({"day": days, "output": output})[:56]
    found = forecast(data, performance="output", time="day", horizon=7)
    np.testing.assert_allclose(found.forecast.value, output[56:])
    assert found.curves.state.item() == "normal"


def test_a_shift_keeps_its_local_hours_when_the_clocks_change():
    times = pd.date_range("2024-02-25", "2024-03-12", freq="h", tz="America/Chicago")
    output = np.where((times.hour >= 7) & (times.hour < 17), 90.0, 50)
    output += np.random.default_rng(0).normal(0, 0.3, len(times))
    data = pd.DataFrame({"time": times, "output": output})[:-60]
    found = forecast(data, performance="output", time="time", horizon=60)
    np.testing.assert_allclose(found.forecast.value, output[-60:], atol=2)


def test_a_baseline_that_moves_is_carried_into_the_forecast():
    month = np.arange(40)
    normal = 1000 + 500 * np.sin(month * np.pi / 6)
    visitors = normal * (1 - 0.6 * (month >= 24) * 0.8 ** (month - 24.0))
    dates = pd.date_range("2020-01-01", periods=40, freq="MS")
    data = pd.DataFrame({"month": dates, "visitors": visitors, "normal": normal})
    roles = {"performance": "visitors", "time": "month", "baseline": "normal"}
    for ahead in ({"horizon": 9}, {"future": data[31:].drop(columns="visitors")}):
        found = forecast(data[:31], **roles, **ahead)
        np.testing.assert_allclose(found.forecast.value, visitors[31:], rtol=0.06)


def test_a_baseline_that_ends_on_a_closed_day_does_not_stay_closed():
    data = pd.DataFrame(
        {"day": pd.date_range("2024-01-01", periods=6), "normal": [240.0] * 5 + [0]}
    )
    data["output"] = [240, 240, 100, 150, 190, 0]
    found = forecast(data, performance="output", time="day", baseline="normal", horizon=7)
    assert found.forecast.value.iloc[-1] > 190
    assert found.curves.baseline.item() == pytest.approx(240)


def test_a_steep_climb_from_the_first_row_is_not_called_normal():
    found = forecast(hourly([40, 42, 43, 46, 49, 54], "p"), performance="p", time="time")
    assert found.curves.state.item() == "normal unknown"


def test_a_peak_long_ago_does_not_change_the_forecast():
    values = np.r_[np.random.default_rng(0).normal(100, 1, 600), 60, 40, 55]
    boom = values + 70 * np.isin(np.arange(603), [20, 21, 22])
    roles = {"performance": "p", "time": "time", "horizon": 5, "model": "prior"}
    plain, other = (forecast(hourly(v, "p"), **roles).forecast.value for v in (values, boom))
    np.testing.assert_allclose(plain, other)


def test_it_says_when_the_peak_has_not_been_seen():
    said = [any("worst so far" in n for n in forecast(storm(h), **OUT).notes) for h in (29, 44)]
    assert said == [True, False]
