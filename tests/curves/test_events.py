from itertools import groupby

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.signal import lfilter

from kingpost.curves.baseline import find_baseline
from kingpost.curves.calm import Context
from kingpost.curves.events import as_steps, find_events
from kingpost.curves.metrics import measure_event
from kingpost.curves.seasonality import CALENDAR, find_seasonality

DAYS = np.arange(300.0)
DIPS = {
    "v": ([90, 105, 180], [0, 30, 0]),
    "u": ([30, 45, 225, 255], [0, 30, 30, 0]),
    "l": ([60, 75, 120], [0, 30, 20]),
    "w": ([60, 70, 100, 110, 160], [0, 30, 10, 25, 0]),
}


def events_of(times, values, baseline=None):
    return find_events(times, values, find_baseline(values, Context(), baseline))


def noise(seed, memory=0.0):
    white = np.random.default_rng(seed).normal(size=len(DAYS) + 50)
    return lfilter([np.sqrt(1 - memory**2)], [1, -memory], white)[50:]


@given(st.lists(st.tuples(st.booleans(), st.integers(1, 40)), min_size=1, max_size=60))
def test_events_of_an_up_down_record_are_exactly_its_outages(spells):
    up = np.repeat(*np.array(spells).T).astype(float)
    outages = [len(list(rows)) for is_up, rows in groupby(up) if not is_up]
    times, values = as_steps(np.arange(len(up), dtype=float), up)
    metrics = [measure_event(times, values, event) for event in events_of(times, values, 1.0)]
    assert [m.loss for m in metrics] == outages
    expected = outages if up[-1] else [*outages[:-1], np.nan]
    np.testing.assert_array_equal([m.time_to_recover for m in metrics], expected)


@pytest.mark.parametrize("memory", [0, 0.5, 0.8])
def test_noise_alone_is_hardly_ever_an_event(memory):
    assert sum(bool(events_of(DAYS, 100 + noise(seed, memory))) for seed in range(60)) <= 3


@pytest.mark.parametrize("shape", DIPS)
@pytest.mark.parametrize("weekend", [1, 0.6, 0])
def test_a_noisy_event_is_found_once_whatever_the_weekends_do(shape, weekend):
    dip = np.interp(DAYS, *DIPS[shape])
    week = np.where(DAYS % 7 > 4, weekend, 1)
    for seed in range(3):
        values, _, cycles = find_seasonality(DAYS, (100 - dip + noise(seed)) * week, CALENDAR)
        days, values = DAYS[week > 0], values[week > 0]
        (event,) = events_of(days, values)
        assert [cycle.name for cycle in cycles] == ["weekly"] * (weekend < 1)
        assert (event.recovered is None) == (shape == "l")
        loss = measure_event(days, values, event).loss
        assert loss == pytest.approx(np.trapezoid(dip) * week.mean(), rel=0.06)


def test_a_shutdown_is_an_event_however_widely_the_service_swings():
    weeks = np.arange(70.0)
    values = 1000 + 400 * np.sin(weeks / 2) + np.random.default_rng(0).normal(0, 150, 70)
    values[62:] = 0
    (event,) = events_of(weeks, values)
    assert (event.trough, event.recovered) == (62, None)


def test_seasons_are_not_events():
    dip = np.interp(DAYS, *DIPS["v"]) / 2
    seasonal = 100 + 20 * np.sin(DAYS * np.pi / 6) + noise(0)
    values, _, cycles = find_seasonality(DAYS, seasonal - dip, {"yearly": 12})
    (event,) = events_of(DAYS, values)
    assert [cycle.name for cycle in cycles] == ["yearly"]
    assert abs(event.trough - 105) <= 6


def test_one_wild_reading_does_not_raise_the_baseline():
    values = 100 + DAYS / 10
    values[50] = 500
    assert events_of(DAYS, values) == []


def test_a_dropped_reading_does_not_end_an_event():
    values = 100 - np.interp(DAYS, *DIPS["u"])
    values[100] = 100
    assert [(e.start, e.recovered) for e in events_of(DAYS, values)] == [(30, 255)]


def test_a_curve_that_starts_after_its_shock():
    values = 100 - 80 * np.exp(-DAYS / 30)
    assert find_baseline(values, Context()).level[0] == pytest.approx(100, abs=0.1)
    for rows, over in [(300, True), (70, False)]:
        (event,) = events_of(DAYS[:rows], values[:rows], None if over else 100)
        assert not event.start_seen
        assert (event.recovered is not None) == over


@given(st.lists(st.integers(-50, 50), min_size=2, max_size=80), st.sampled_from([None, 0.0]))
def test_events_are_ordered_apart_and_below_their_baseline(moves, baseline):
    values = np.cumsum(moves).astype(float)
    previous = 0
    for event in events_of(DAYS[: len(values)], values, baseline):
        assert (
            previous <= event.start <= event.trough <= (event.recovered or event.end) <= event.end
        )
        assert values[event.trough] < event.baseline
        previous = event.end


@pytest.mark.parametrize("seed", range(3))
def test_a_shock_after_years_of_slight_decline_starts_with_its_own_fall(seed):
    days = np.arange(1500.0)
    normal = 100 - 12 * days.clip(max=1200) / 1200
    values = normal - 60 * np.interp(days, [1200, 1210, 1499], [0, 1, 0.5])
    event = events_of(days, values + np.random.default_rng(seed).normal(0, 1, 1500))[-1]
    assert (event.start, event.baseline) == (pytest.approx(1200, abs=8), pytest.approx(88, abs=1.5))
