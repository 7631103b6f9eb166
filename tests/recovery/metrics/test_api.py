import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.signal import lfilter

from kingpost.records.values import looks_like_harm
from kingpost.recovery.metrics.api import measure_resilience
from kingpost.runtime.errors import InputError
from kingpost.simulate.recoveries import simulate_recoveries


def measure(times, values, **options):
    frame = pd.DataFrame({"t": times, "p": values})
    return measure_resilience(frame, performance="p", time="t", **options)


def only_event(*arguments, **options):
    (event,) = measure(*arguments, **options).to_dict()["events"]
    return event


@given(
    st.integers(1, 20),
    st.integers(1, 20),
    st.integers(0, 20),
    st.integers(1, 40),
    st.floats(5, 100),
)
def test_triangles_and_trapezoids_match_closed_forms(lead, fall, stay, rise, depth):
    corners = np.cumsum([lead, fall, stay, rise])
    times = np.arange(corners[-1] + 10)
    event = only_event(times, 100 - np.interp(times, corners, [0, depth, depth, 0]))
    length = fall + stay + rise
    loss = depth * (stay + (fall + rise) / 2)
    expected = {
        "start": lead,
        "trough": lead + fall,
        "recovered": lead + length,
        "depth": depth,
        "loss": loss,
        "preserved": 1 - loss / (100 * length),
        "robustness": 1 - depth / 100,
        "time_to_50": fall + stay + 0.5 * rise,
        "time_to_90": fall + stay + 0.9 * rise,
        "time_to_recover": length,
        "rapidity": depth / (stay + rise),
        "recovery_ratio": 1,
        "zobel": 1 - depth / 100 * length / (2 * times[-1]),
        "fall_rate": depth / fall,
        "time_degraded": stay,
        "recovery_rate": depth / rise,
    }
    assert {key: event[key] for key in expected} == pytest.approx(expected, abs=1e-8)


@pytest.mark.parametrize("baseline", [None, 1])
def test_an_exponential_matches_closed_forms(baseline):
    times = np.arange(0, 150, 0.05)
    event = only_event(
        times, 1 - 0.4 * np.exp(-(times - 10) / 8) * (times >= 10), baseline=baseline
    )
    assert event["loss"] == pytest.approx(0.4 * 8, rel=0.005)
    assert event["time_to_50"] == pytest.approx(8 * np.log(2), abs=0.06)
    assert event["time_to_90"] == pytest.approx(8 * np.log(10), abs=0.06)
    assert event["time_to_recover"] == pytest.approx(8 * np.log(100), abs=0.11)


def test_time_is_real_time_and_saidi_is_in_minutes():
    times = pd.Timestamp("2024-03-01") + pd.to_timedelta([0, 1, 2, 3, 4, 12, 13, 14], unit="h")
    out = np.array([0, 0, 0, 900, 800, 0, 0, 0])
    loss = 900 / 2 + 850 + 800 * 8 / 2
    for values, lower in [(out, True), (1000 - out, False)]:
        event = only_event(times, values, lower_is_better=lower, total=1000)
        assert (event["start"], event["recovered"]) == (
            "2024-03-01T02:00:00",
            "2024-03-01T12:00:00",
        )
        assert (event["loss"], event["saidi"]) == pytest.approx((loss, loss * 60 / 1000))
        assert event["robustness"] == pytest.approx(0.1)
    assert only_event(times, 1 - out / 1000, total=1000)["saidi"] == pytest.approx(loss * 0.06)
    assert only_event(times, out, lower_is_better=True)["robustness"] is None


def test_a_w_is_one_event_with_two_shocks_and_four_stages():
    times = np.arange(100)
    values = np.interp(times, [20, 25, 35, 40, 60, 62], [100, 60, 90, 70, 100, 110])
    result = measure(times, values)
    assert result.shocks.to_numpy().tolist() == [[1, 20, 25, 40], [1, 35, 40, 20]]
    assert result.stages.set_index("stage").start.to_dict() == {
        "prepare": 0,
        "absorb": 20,
        "recover": 25,
        "adapt": 60,
    }
    assert result.events.settles.tolist() == ["better"]
    assert result.events.time_to_50[0] == pytest.approx(5 + 20 / 3)  # Though it is lost again.


def test_a_baseline_column_is_a_normal_that_moves():
    months = np.arange(20.0)
    normal = 1000 - 500 * np.cos(months * np.pi / 6)
    lost = np.interp(months, [11, 12, 18], [0, 0.6, 0]) * normal
    frame = pd.DataFrame({"t": months, "p": normal - lost, "normal": normal})
    events = measure_resilience(frame, performance="p", time="t", baseline="normal").events
    assert events[["start", "trough", "recovered"]].to_numpy().tolist() == [[11, 12, 18]]
    assert events.loss[0] == pytest.approx(lost.sum())


@pytest.mark.parametrize(
    ("start", "values", "from_zero"),
    [
        (0, [900, 1000, 800, 650, 540, 450], True),
        (2000, [200, 210, 260, 400, 330, 270, 230, 215, 206, 203], False),
        (0, [1900, 1900, 2300, 2310, 2300, 2200, 2150], True),
        (1990, list(range(200, 214)), False),
        (2009, [9.3, 9.6, 8.9, 8.1, 7.4, 6.2, 5.3, 4.9, 4.4, 3.9, 3.7], False),
    ],
)
def test_only_a_count_that_never_shows_its_normal_has_a_baseline_of_zero(start, values, from_zero):
    result = measure(start + np.arange(len(values)), values, lower_is_better=True)
    assert (result.curves.baseline_from.item() == "zero") == from_zero


def test_a_count_first_seen_while_rising_is_not_recovered_on_passing_that_level():
    out = np.r_[6000, 6000, 8000, 10_000 * 0.8 ** np.arange(40)] + 20
    events = measure(np.arange(43), out, lower_is_better=True).events
    assert events.baseline.item() < 100
    assert events.recovered.item() > 20


def test_frequent_outages_are_events_and_not_noise():
    days = np.arange(200)
    down = np.isin(days % 11, [4, 5, 6])
    values = np.where(down, 0, np.random.default_rng(0).normal(80, 0.5, 200))
    assert len(measure(days, values).events) == 18


def test_an_l_stays_open_and_settles_lower():
    times = np.arange(100)
    event = only_event(times, np.interp(times, [5, 10, 20], [100, 50, 80]))
    assert (event["recovered"], event["time_to_90"], event["zobel"]) == (None, None, None)
    assert (event["settles"], event["settled_level"]) == ("worse", 80)
    assert event["recovery_ratio"] == pytest.approx(0.6)


def test_held_values_and_the_chance_of_staying_within_limits():
    result = measure(range(12), [1, 0, 1, 1, 0, 0, 0, 1, 0, 0, 1, 0], held=True, max_time=2)
    assert result.events.duration.tolist() == [1, 3, 2, 1]
    assert result.events.start.tolist() == [1, 4, 8, 11]
    assert (result.within_limits.within, result.within_limits.judged) == (2, 3)


@pytest.mark.parametrize("baseline", [None, 100])
def test_events_that_fill_a_short_curve_are_not_noise(baseline):
    values = [100, 100, 70, 85, 60, 80, 90, 100, 100, 75, 90, 100, 100, 100]
    assert measure(range(14), values, baseline=baseline).events.loss.tolist() == [115, 35]


def test_customers_out_are_not_read_as_if_more_were_better():
    out = [0, 0, 5000, 12000, 9000, 4000, 2000, 800, 300, 50, 0, 0]
    with pytest.raises(InputError, match="lower_is_better"):
        measure(range(12), out)
    assert only_event(range(12), out, lower_is_better=True)["loss"] == sum(out)


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("p", [0, 0, 20000, 50000, 42000, 30000, 21000, 15000]),
        ("p", 11000 * np.exp(-np.arange(40) / 8)),
        ("customersOut", [900, 800, 650, 600]),
        ("UNRATE", [5, 5.2, 7, 9, 8, 6.5]),
    ],
)
def test_harm_is_known_by_shape_or_name_and_a_baseline_overrules(name, values):
    frame = pd.DataFrame({name: values})
    for baseline in (None, 0):
        with pytest.raises(InputError, match="lower_is_better"):
            measure_resilience(frame, performance=name, baseline=baseline)
    assert len(measure_resilience(frame, performance=name, baseline=max(values)).events)


def test_an_outflow_that_dips_is_no_harm():
    frame = pd.DataFrame({"flow_out": [50, 50, 50, 10, 20, 40, 50, 50, 50]})
    assert measure_resilience(frame, performance="flow_out").events.loss.tolist() == [80]


@pytest.mark.parametrize(
    ("name", "options", "baseline"),
    [
        ("p", {}, 70),
        ("p", {"bounds": (0, 100)}, 100),
        ("pct_served", {}, 70),
        ("p", {"baseline": 100}, 100),
    ],
)
def test_a_straight_climb_from_a_shock_is_one_open_event(name, options, baseline):
    values = np.linspace(5, 70, 60)
    values[[12, 20]] -= 8
    frame = pd.DataFrame({"t": pd.date_range("2017-09-29", periods=60), name: values})
    result = measure_resilience(frame, performance=name, time="t", **options)
    (event,) = result.to_dict()["events"]
    assert (event["baseline"], event["recovered"], event["start_seen"]) == (baseline, None, False)
    assert ("cannot be known" in result.summary()) == (baseline == 70)


def test_decades_of_growth_are_no_recovery_and_years_print_as_years():
    values = np.linspace(5, 70, 30)
    values[26:] -= 15
    result = measure(range(2000, 2030), values)
    assert result.events.start.tolist() == [2025]
    assert "taken for growth" in result.summary()
    values[10] -= 8
    assert "2011" in repr(measure(range(2000, 2030), values))
    assert "2,0" not in repr(measure(np.arange(2000.0, 2030), values))


@pytest.mark.parametrize("seed", range(8))
def test_a_weekly_cycle_leaves_sharp_dates_where_they_are(seed):
    days = pd.date_range("2024-01-01", periods=140)
    values = np.where(days.day_of_week < 5, 1000, 400) + np.random.default_rng(seed).normal(
        0, 10, 140
    )
    values[70:80] = 0
    events = measure(days, values).events
    worst = events.loc[events.loss.idxmax()]
    assert (worst.start, worst.recovered) == (days[69], days[80])


@given(st.integers(0, 999), st.integers(12, 200))
def test_a_recovered_event_has_regained_nine_tenths(seed, rows):
    rng = np.random.default_rng(seed)
    shocks = rng.exponential(20, rows) * (rng.random(rows) < 0.1)
    values = 200 - lfilter([1], [1, -0.7], shocks) + rng.normal(0, 1, rows)
    events = measure(range(rows), values, baseline=200).events.dropna(subset="recovered")
    assert (events.recovery_ratio >= 0.9).all()
    assert (events.time_to_90 <= events.time_to_recover).all()


@pytest.mark.parametrize(
    ("values", "options", "message"),
    [
        ([1, 0.6, 0.8, 1], {"baseline": 100}, "from 0.6 to 1"),
        ([100, 0, 80, 100], {"baseline": 1}, "from 0 to 100"),
        ([0, 5000, 500, 0], {"lower_is_better": True, "total": 100}, "from 0 to 5000"),
    ],
)
def test_mistaken_units_are_refused(values, options, message):
    with pytest.raises(InputError, match=message):
        measure(range(4), values, **options)


def test_no_event_is_an_answer():
    result = measure(pd.date_range("2020", periods=30), np.full(30, 5.0), max_depth=1)
    assert json.loads(json.dumps(result.to_dict(), allow_nan=False))["events"] == []
    assert "No event" in repr(result)


def test_simulated_storms_have_their_true_loss():
    simulated = simulate_recoveries("recovery")
    result = measure_resilience(
        simulated.data, performance="performance", time="date", event="event"
    )
    truth = pd.DataFrame(simulated.truth["events"])
    assert result.events.event.tolist() == truth.event.tolist()
    np.testing.assert_allclose(result.events.loss, truth.loss, rtol=0.06)
    assert (result.events.shocks[truth["shape"] == "W"] == 2).all()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"bounds": (0, 2)}, "is 3 at 2, outside `bounds`"),
        ({"bounds": (5, 0)}, "lower bound first"),
        ({"baseline": np.nan}, "baseline"),
        ({"min_depth": -1}, "min_depth"),
    ],
)
def test_impossible_settings_are_refused(options, message):
    with pytest.raises(InputError, match=message):
        measure([0, 1, 2], [2, 1, 3], **options)


def test_a_system_is_measured_as_its_total():
    time = pd.date_range("2031-01-01", periods=9, freq="h")
    regions = {"north": [0, 0, 80, 40, 20, 0, 0, 0, 0], "south": [0, 0, 0, 60, 30, 10, 0, 0, 0]}
    table = pd.DataFrame(regions).assign(time=time).melt("time", var_name="region")
    roles = {"performance": "value", "time": "time", "event": "region", "lower_is_better": True}
    [event] = measure_resilience(table, **roles, baseline=0, system=True).events.itertuples()
    assert (event.event, event.depth, event.loss, event.trough) == ("(system)", 100, 240, time[3])


def test_a_number_served_is_the_whole_system_s():
    time = pd.date_range("2031-01-01", periods=4, freq="h")
    table = pd.DataFrame({"a": [0, 300, 0, 0], "b": [0, 0, 200, 0], "time": time}).melt("time")
    roles = {"performance": "value", "time": "time", "event": "variable", "lower_is_better": True}
    found = measure_resilience(table, **roles, baseline=0, total=1000, system=True)
    assert found.curves.saidi.item() == pytest.approx(500 * 60 / 1000)


def test_years_of_counts_that_open_in_a_storm_have_their_calm_for_normal():
    hours, rng = np.arange(20_000), np.random.default_rng(0)
    out = rng.lognormal(np.log(70), 0.8, len(hours)) + np.interp(
        hours, [0, 50, 200], [13e3, 3e5, 0]
    )
    events = measure(
        pd.date_range("2031-01-01", periods=len(out), freq="h"), out, lower_is_better=True
    ).events
    assert events.baseline[0] < 1000


def test_a_system_loses_nothing_while_a_hard_hit_region_is_silent():
    north = np.r_[np.zeros(20), 900, np.full(40, np.nan), np.zeros(39)]
    south = np.interp(np.arange(100), [70, 72, 80], [0, 500, 0])
    table = pd.DataFrame({"north": north, "south": south, "t": np.arange(100)}).melt("t")
    roles = {"performance": "value", "time": "t", "event": "variable", "lower_is_better": True}
    apart, summed = (
        measure_resilience(table, **roles, baseline=0, system=s) for s in (False, True)
    )
    assert summed.events.loss.sum() == pytest.approx(apart.events.loss.sum())
    assert any("total is unknown at 40" in note for note in summed.notes)


def test_percentages_out_are_not_summed_unasked():
    table = pd.DataFrame({"a": [0, 12.5, 3, 0], "b": [0, 40.2, 9, 0], "t": range(4)}).melt("t")
    roles = {"performance": "value", "time": "t", "event": "variable", "lower_is_better": True}
    with pytest.raises(InputError, match="bounds"):
        measure_resilience(table, **roles, total=50_000, system=True)


def test_a_shutdown_within_a_short_event_is_its_trough():
    values = np.r_[[100] * 40, [60] * 5, [0] * 3, [60] * 5, [100] * 40]
    values = values * np.random.default_rng(0).normal(1, 0.01, len(values))
    events = measure(pd.date_range("2031-01-01", periods=len(values)), values).events
    assert events.depth.item() == pytest.approx(100, abs=1)


def test_a_deep_fall_in_the_last_row_is_no_holiday():
    weeks = np.arange(170)
    values = np.random.default_rng(0).normal(100, 4, 170) * np.where(weeks % 26 == 9, 0.7, 1)
    values[-2:] = 85, 30
    events = measure(pd.date_range("2031-01-05", periods=170, freq="W"), values).events
    assert events.recovered.isna().iloc[-1]


def test_a_holiday_is_not_the_trough_of_a_long_event():
    days = np.arange(500)
    values = 100 - np.interp(days, [100, 130, 480], [0, 50, 0])
    values += np.random.default_rng(0).normal(0, 1, 500)
    values[200] = 20
    events = measure(pd.date_range("2031-01-01", periods=500), values).events
    assert abs(events.trough.item() - pd.Timestamp("2031-05-11")) < pd.Timedelta(days=12)


@pytest.mark.parametrize("baseline", [None, 1000])
def test_a_closed_day_is_no_loss(baseline):
    days = pd.date_range("2031-01-06", periods=140)
    lost = np.where((days >= days[70]) & (days < days[75]), 400, 0)
    values = (1000 - lost + np.random.default_rng(0).normal(0, 5, 140)) * (days.day_of_week < 5)
    events = measure(days, values, baseline=baseline).events
    assert events.loss.tolist() == [pytest.approx(2000, rel=0.05)]


def test_a_rate_that_wanders_and_spikes_needs_its_direction():
    month = np.arange(400)
    values = 5 + 1.5 * np.sin(month / 15) + 15 * (month > 360) * np.exp((360 - month) / 12)
    with pytest.raises(InputError, match="lower_is_better"):
        measure(month, values)


def test_textbook_indices_are_left_to_the_report():
    result = measure([0, 1, 2, 3], [10, 4, 7, 10], baseline=10)
    assert "Zobel" not in repr(result)
    assert "Zobel" in result.further_tables()["Indices"]


def test_payrolls(shared, command):
    path = shared / "recovery/fred_payems/PAYEMS.csv"
    done = command("metrics", path, "--performance", "PAYEMS", "--time", "DATE", "--json")
    events = {e["trough"][:7]: e["recovered"][:7] for e in json.loads(done.stdout)["events"]}
    assert 10 <= len(events) <= 20
    jobs = pd.read_csv(path, index_col="DATE").PAYEMS
    for trough in ["1982-12", "2010-02", "2020-04"]:
        regained = jobs[trough:] >= jobs[:trough].max()
        assert events[trough] == regained.idxmax()[:7]


def test_weekends_are_not_events_in_ridership(shared):
    table = pd.read_csv(next((shared / "recovery/mta_ridership").glob("*.csv")))
    for column in table.columns[1:3]:
        (event,) = measure_resilience(table, performance=column, time="Date").to_dict()["events"]
        assert (event["start"][:7], event["trough"][:7]) == ("2020-03", "2020-04")
        assert event["recovered"] is None


def test_no_measure_of_ridership_is_taken_for_harm(shared):
    table = pd.read_csv(next((shared / "recovery/mta_ridership").glob("*.csv")))
    assert not any(looks_like_harm(table[name].to_numpy(float)) for name in table.columns[1:])


def test_people_in_shelters_are_not_measured_among_services(shared):
    table = pd.read_csv(shared / "recovery/maria_statuspr/StatusPR.csv")
    columns = {"performance": "Value", "time": "Year,Month,Day", "event": ["Resource", "Location"]}
    result = measure_resilience(table, **columns)
    assert len(result.curves) == 13
    assert "People in shelters" in result.notes[-1]


def test_weekends_are_not_events_at_airports(shared):
    table = pd.read_csv(shared / "recovery/tsa_throughput/output.csv", names=["t", "p"])
    # The file's last five days of 2019 are half those around them.
    glitch, pandemic = measure(table.t, table.p).events.itertuples()
    assert f"{glitch.trough:%Y-%m}" == "2019-12"
    assert pd.Timestamp("2020-02-20") < pandemic.start < pd.Timestamp("2020-03-12")
    assert f"{pandemic.trough:%Y-%m}" == "2020-04"


def test_the_derecho_is_one_event(shared):
    path = next((shared / "recovery/eaglei_cook_county").glob("*.xlsx"))
    table = pd.read_excel(path, engine="calamine")
    events = measure(table.run_start_time, table.customers_out, lower_is_better=True).events
    worst = events.loc[events.loss.idxmax()]
    assert (worst.start.day, worst.trough.day) == (10, 11)
    assert 16 <= worst.recovered.day <= 19
    assert worst.baseline + worst.depth == pytest.approx(table.customers_out.max())
    assert worst.baseline < 500
