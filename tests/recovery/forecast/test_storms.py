"""Counts of customers out, logged more often than daily."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from kingpost import forecast

START = pd.Timestamp("2031-03-01")
OUT = {"performance": "out", "time": "time", "lower_is_better": True}
HOUR = pd.Timedelta(hours=1)


def storm(hours, decay=20.0, peak=1e5, by_day=0.5, late=0):
    """It rises from hour 24 to 30. Repairs are fastest at 15:00, or so many hours `late`."""
    worked = hours + by_day * 12 / np.pi * np.sin((hours - 15 - late) * np.pi / 12)
    left = np.exp(-(worked - np.interp(30, hours, worked)).clip(0) / decay)
    out = peak * ((hours - 24) / 6).clip(0, 1) * left + peak / 300 * (1 + np.sin(hours) / 4)
    return pd.DataFrame({"time": START + pd.to_timedelta(hours, unit="h").round("s"), "out": out})


def time_90(result, event=""):
    return result.recovery.set_index(["event", "share"]).date[event, 0.9]


@settings(max_examples=25)
@given(st.floats(12, 50), st.floats(0.1, 0.8), st.floats(0, 0.8), st.integers(0, 999))
def test_the_rate_of_logging_does_not_move_the_time(decay, stage, by_day, seed):
    now = 3 * (11 + int(stage * decay * np.log(10) / 3))
    data = storm(np.arange(60 * now + 1) / 60, decay, by_day=by_day)
    data["out"] *= np.random.default_rng(seed).normal(1, 0.005, len(data))
    left = {
        rows: (time_90(forecast(data[::rows], **OUT, horizon=1)) - data.time.iloc[-1]) / HOUR
        for rows in (1, 60, 180)
    }
    assert abs(left[1] - left[60]) <= max(left[60] / 10, 1)
    assert abs(left[180] - left[60]) <= max(left[60] / 10, 3)


def test_repairs_are_expected_by_day():
    found = forecast(storm(np.arange(49.0), 40), **OUT, horizon=24).forecast
    mended = -np.log(found.set_index(found.time.dt.hour).value).diff()
    assert mended[[13, 14, 15, 16, 17]].mean() > 1.5 * mended[[2, 3, 4, 5]].mean()


def test_a_night_s_pause_moves_the_time_less_than_it_does_a_plain_exponential():
    data, rows = storm(np.arange(56.0), 25, by_day=0.95), np.array([46, 54])
    evening, dawn = (time_90(forecast(data[: row + 1], **OUT, horizon=1)) for row in rows)
    plain = (rows - 30) * np.log(10) / np.log(data.out[30] / data.out[rows])
    assert abs(dawn - evening) / HOUR < 0.75 * np.ptp(plain)


@given(st.integers(25, 70), st.integers(4, 30), st.integers(0, 12))
def test_a_storm_is_not_normal_whichever_row_its_record_starts_at(first, rows, pause):
    out = storm(np.arange(101.0), 60).out.to_numpy()[first : first + rows]
    out = np.r_[out, np.full(pause, out[-1])]
    data = pd.DataFrame({"time": pd.date_range(START, periods=len(out), freq="h"), "out": out})
    [curve] = forecast(data, **OUT, horizon=1).curves.itertuples()
    assert (curve.state, curve.baseline) == ("in an event", 0)


def test_a_second_wave_makes_the_time_due_again():
    hours = np.arange(100.0)
    data = storm(hours, 8)
    data["out"] += 6e4 * np.interp(hours, [52, 56, 99], [0, 1, 0.5])
    assert time_90(forecast(data[:70], **OUT, horizon=1)) > data.time[69]


def test_a_recovery_in_the_last_row_alone_is_doubted():
    data = storm(np.arange(36.0))
    data.loc[35, "out"] = 0
    assert any("dropped" in note for note in forecast(data, **OUT, horizon=1).notes)


@pytest.fixture(scope="module")
def regions():
    hours = np.arange(50.0)
    parts = [storm(hours, decay, 1e6 / decay).assign(region=f"r{decay}") for decay in (12, 20, 45)]
    return pd.concat(parts, ignore_index=True)


def test_the_system_is_the_forecast_of_its_total_and_the_sum_of_its_regions(regions):
    found = forecast(regions, **OUT, event="region", system=True, horizon=48)
    total = forecast(regions.groupby("time", as_index=False).out.sum(), **OUT, horizon=48)
    np.testing.assert_allclose(found.system.value, total.forecast.value)
    assert time_90(found, "(system)") == time_90(total)
    summed = found.forecast.groupby("time").value.sum()
    np.testing.assert_allclose(summed, found.system.value, rtol=0.02)


def test_a_region_s_forecast_heeds_its_neighbours(regions):
    slow = regions[regions.region == "r45"]
    together = forecast(regions, **OUT, event="region", horizon=1)
    assert time_90(together, "r45") < time_90(forecast(slow[["time", "out"]], **OUT, horizon=1))


@pytest.mark.parametrize("rows", [slice(40, 50), slice(0, 45)])
def test_a_region_s_silence_is_neither_a_stall_nor_a_second_blow(regions, rows):
    silent = regions.drop(regions.index[rows])
    found = forecast(silent, **OUT, event="region", system=True, horizon=24)
    alone = forecast(regions[regions.region == "r20"][["time", "out"]], **OUT, horizon=1)
    assert abs(time_90(found, "r20") - time_90(alone)) <= 2 * HOUR
    assert (found.forecast[found.forecast.event == "r12"].value.pct_change().dropna() < 0.05).all()


def test_a_system_follows_its_regions_future_baselines(regions):
    seen = regions.assign(usual=100.0 + regions.time.dt.hour)
    times = pd.date_range(seen.time.max(), periods=7, freq="h")[1:]
    future = pd.merge(pd.DataFrame({"time": times}), seen.region.drop_duplicates(), how="cross")
    found = forecast(
        seen, **OUT, event="region", baseline="usual", system=True, future=future.assign(usual=9e4)
    )
    np.testing.assert_allclose(found.forecast.groupby("time").value.sum(), found.system.value)


def test_the_headline_gives_the_zone_and_the_shares():
    data = storm(np.arange(40.0), 10)
    result = forecast(data.assign(time=data.time.dt.tz_localize("America/Chicago")), **OUT)
    late = result.recovery.set_index("share").latest_80[0.9]
    assert f"publish {late:%Y-%m-%d %H:%M} CST" in result.summary()
    assert "95% around" in result.summary()


def test_a_sudden_stop_may_be_weather_or_a_closure():
    riders = np.r_[np.random.default_rng(0).normal(8000, 150, 90), 2500, 300]
    data = pd.DataFrame({"day": pd.date_range(START, periods=92), "riders": riders})
    found = forecast(data, performance="riders", time="day").recovery.set_index("share").loc[0.9]
    assert found.earliest_80 <= data.day.iloc[-1] + pd.Timedelta(days=7)
    assert not found.latest_80 < data.day.iloc[-1] + pd.Timedelta(days=60)
