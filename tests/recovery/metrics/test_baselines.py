"""Normals that wander, services that have yet to begin, noisy counts and nested cycles."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter

from kingpost.recovery.metrics.api import measure_resilience
from kingpost.runtime.result import format_cell


def measure(values, every="D", **options):
    times = pd.date_range("2001-01-01", periods=len(values), freq=every)
    frame = pd.DataFrame({"t": times, "p": values})
    return measure_resilience(frame, performance="p", time="t", lower_is_better=False, **options)


def day(row):
    return pd.Timestamp("2001-01-01") + pd.Timedelta(days=row)


def visits(rate, seed, variation=0.5):
    rng = np.random.default_rng(seed)
    return rng.poisson(rate * rng.gamma(variation**-2, variation**2, len(rate))).astype(float)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("onset", [330, 390])
def test_an_event_is_measured_from_the_level_just_before_it(onset, seed):
    months = np.arange(600)
    normal = 100 - 5 * np.sin(months * np.pi / 60)
    lost = np.interp(months - onset, [0, 2, 8], [0, 50, 0])
    values = normal - lost + np.random.default_rng(seed).normal(0, 2, 600)
    event = measure(values, "MS").events.nlargest(1, "loss").iloc[0]
    assert event.baseline == pytest.approx(normal[onset], abs=2)
    assert event.loss == pytest.approx(lost.sum(), rel=0.15)


@pytest.mark.parametrize("seed", range(5))
def test_noise_about_one_level_keeps_that_level(seed):
    noise = lfilter([1], [1, -0.5], np.random.default_rng(seed).normal(0, 1, 600))
    result = measure(100 + noise - np.interp(np.arange(600), [400, 405, 440], [0, 40, 0]))
    assert result.curves.baseline_from.item() == "steady"


@pytest.mark.parametrize("seed", range(3))
def test_good_days_do_not_end_a_lasting_drop_in_a_noisy_count(seed):
    values = visits(np.where(np.arange(2000) < 1300, 50, 15), seed)
    values[[1340, 1600]] = 200
    result = measure(values)
    (event,) = result.events.itertuples()
    assert pd.isna(event.recovered)
    assert abs(event.start - day(1300)) < pd.Timedelta(days=30)
    assert event.loss == pytest.approx(35 * 700, rel=0.1)
    assert "fell to a mean of" in result.summary()
    assert measure(values, min_depth=45).curves.rows_pooled.item() == 1


@pytest.mark.parametrize("seed", range(3))
def test_a_day_of_none_is_no_event_in_a_small_count(seed):
    assert measure(visits(np.full(1500, 4), seed)).events.empty


def test_a_brief_shutdown_of_a_noisy_count_keeps_its_date_and_depth():
    rate = np.where(np.arange(1500) // 6 == 150, 0, 100)
    (event,) = measure(visits(rate, 0, 0.3)).events.itertuples()
    assert (event.start, event.recovered) == (day(899), day(906))
    assert event.depth == event.baseline == pytest.approx(100, rel=0.05)


@pytest.mark.parametrize("seed", range(3))
def test_a_long_decline_in_a_noisy_count_is_no_shock(seed):
    rate = 90 * np.exp(-np.sqrt(np.arange(4000)) / 45)
    rate[2500:2560] = 0
    result = measure(visits(rate, seed))
    event = result.events.nlargest(1, "loss").iloc[0]
    assert "The normal itself worsened from" in result.summary()
    assert event.start > day(2400)
    assert event.baseline == pytest.approx(rate[2499], rel=0.15)


@pytest.mark.parametrize("opening", [[0, 0, 0], [0, 0, 100], [5, 5, 5]])
def test_the_time_before_a_service_began_is_no_shock(opening):
    days = np.arange(1000)
    rate = np.interp(days, [0, 100, 200, 201], [*opening, 100])
    rate[700:710] = 40
    values = rate * np.random.default_rng(0).normal(1, 0.02, 1000)
    result = measure(values)
    assert result.events.loss.tolist() == [pytest.approx(600, rel=0.05)]
    assert result.curves.rows_before_launch.item() == pytest.approx(200, abs=15)
    assert "seems not to have begun" in result.summary()
    assert measure(values, baseline=100).events.start[0] == day(0)


@pytest.mark.parametrize(
    "lost",
    [
        np.arange(400) < 10,
        np.exp(-np.arange(400) / 25),
        np.linspace(1.2, 0, 400).clip(0, 1),
        0.8 * (np.arange(400) < 60),
        np.interp(np.arange(400), [0, 70], [0.9, 0]),
    ],
)
def test_a_record_that_opens_in_an_outage_keeps_it(lost):
    result = measure(80 * (1 - lost) * np.random.default_rng(0).normal(1, 0.005, 400))
    assert not result.curves.rows_before_launch.item()


@pytest.fixture(scope="module")
def holidays():
    """Hourly rides whose weekend nights are busy, and ten days that run like poor Sundays."""
    hours = np.arange(24 * 7 * 30)
    weekday = 1000 - 900 * np.cos((hours - 3) * np.pi / 12)
    weekend = 1000 - 500 * np.cos((hours - 8) * np.pi / 12)
    usual = np.where(hours // 24 % 7 < 5, weekday, weekend)
    hit = (hours >= 24 * 141) & (hours < 24 * 151)
    values = np.where(hit, 0.5 * np.minimum(usual, weekend), usual)
    values = (values * np.random.default_rng(0).normal(1, 0.02, len(hours))).round()
    return usual, values, measure(values, "h")


def test_a_run_of_holidays_does_not_move_the_week_s_pattern(holidays):
    usual, values, result = holidays
    assert result.curves.cycles.item() == ("daily", "weekly")
    assert result.events.loss.sum() == pytest.approx((usual - values).sum(), rel=0.03)
    assert result.events.baseline.max() == pytest.approx(usual.mean(), rel=0.02)


def test_the_headline_quotes_the_file_and_what_is_usual_then(holidays):
    usual, values, result = holidays
    event = result.events.nlargest(1, "loss").iloc[0]
    row = (event.trough - day(0)) // pd.Timedelta(hours=1)
    assert (event.observed, event.usual) == (values[row], pytest.approx(usual[row], rel=0.03))
    assert f"fell to {values[row]:.0f} at" in result.summary()
    assert f"when {format_cell(event.usual)} is usual" in result.summary()
    older = replace(result, events=result.events.drop(columns=["observed", "usual"]))
    assert "from a normal" in older.summary()


@pytest.mark.parametrize("seed", range(3))
def test_a_slight_dip_after_a_recovery_is_no_part_of_its_loss(seed):
    days = np.arange(1200)
    lost = np.interp(days, [500, 510, 690, 700], [0, 20, 20, 0])
    later = np.interp(days, [780, 800, 880, 900], [0, 5, 5, 0])
    values = 100 - lost - later + np.random.default_rng(seed).normal(0, 2, 1200)
    event = measure(values, baseline=100).events.iloc[0]
    assert event.loss == pytest.approx(lost.sum(), rel=0.03)
    assert event.recovered < day(730)


def test_growth_after_a_recovery_does_not_make_the_time_before_it_an_event():
    days = np.arange(2400)
    corners = [400, 410, 1000, 1200, 1500]
    values = np.interp(days, corners, [70, 5, 30, 70, 100])
    values += np.random.default_rng(0).normal(0, 3, len(days))
    event = measure(values).events.nlargest(1, "loss").iloc[0]
    assert event.start > day(380)
    assert event.baseline == pytest.approx(70, rel=0.05)


@pytest.mark.parametrize("seed", range(3))
def test_erratic_small_hours_do_not_hide_the_daily_cycle(seed):
    rng, hour = np.random.default_rng(seed), np.arange(2400) % 24
    rate = (220 + 200 * np.cos(hour * np.pi / 12)) * rng.lognormal(0, 0.3, 2400)
    rate += rng.exponential(60, 2400) * (rng.random(2400) < 0.3)  # Late flights swell a quiet hour.
    table = pd.DataFrame(
        {"t": pd.date_range("2024", periods=2400, freq="h"), "y": rng.poisson(rate)}
    )
    result = measure_resilience(table, time="t", performance="y", lower_is_better=False)
    assert result.curves.cycles.item() == ("daily",)


def test_with_no_event_the_deepest_dip_is_named():
    values = np.random.default_rng(0).normal(100, 5, 300).round()
    assert f"at {day(values.argmin()):%F}, with {values.min():.0f}." in measure(values).summary()
