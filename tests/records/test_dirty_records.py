"""A few spoiled rows move no headline figure by more than 5%, or else the user is asked."""

import re
from functools import cache

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import kingpost
from kingpost import InputError

START = pd.Timestamp("2023-01-01")
OF_STOPS = {"tag": "cause", "on": "start", "off": "end", "unit": "unit"}
OF_CURVES = {"performance": "out", "time": "time", "lower_is_better": True}
YEARS = st.sampled_from([1900, 1970, 2013, 2022, 2024, 2032, 2042, 9999])


def as_text(frame):
    dates = frame.select_dtypes("datetime")
    return frame.assign(**{name: dates[name].dt.strftime("%Y-%m-%d %H:%M") for name in dates})


def stops(seed, count=800):
    rng = np.random.default_rng(seed)
    start = START + pd.to_timedelta(np.sort(rng.uniform(0, 360, count)), "D")
    cause = rng.choice(["seal", "motor", "belt"], count, p=[0.6, 0.3, 0.1])
    end = start + pd.to_timedelta(rng.lognormal(0.5, 0.7, count), "h")
    unit = rng.integers(10, size=count)
    return as_text(pd.DataFrame({"unit": unit, "cause": cause, "start": start, "end": end}))


def storms(seed):
    rng, hours = np.random.default_rng(seed), np.arange(900)
    peaks = zip([100, 350, 600, 870], rng.uniform(2e4, 9e4, 4), strict=True)
    out = sum((hours >= at) * size * np.exp(-(hours - at).clip(0) / 20) for at, size in peaks)
    time = START + pd.to_timedelta(hours, "h")
    return as_text(pd.DataFrame({"time": time, "out": (out + rng.poisson(100, 900)).round()}))


def signals(seed):
    rng = np.random.default_rng(seed)
    log = pd.DataFrame(rng.normal(size=(1000, 3)), columns=[*"abc"])
    log.loc[900:, "b"] += 8
    down = np.repeat(rng.random(200) < 0.25, 5)
    time = START + pd.to_timedelta(log.index, "h")
    return as_text(log.assign(time=time, pump=down.astype(int), down=down))


def efforts(seed):
    return as_text(kingpost.simulate_recoveries(events=10, days=40, seed=seed).data)


def downtime(data, **keywords):
    result = kingpost.measure_downtime(data, **keywords)
    return result.hours, result.mtbf, result.mttr, 1 - result.availability, result.causes.name[0]


def critical(data, **keywords):
    result = kingpost.find_critical(data, **keywords)
    return result.downtime, result.episode_count, result.named[0]


def harden(data):
    result = kingpost.choose_hardening(data, **OF_STOPS, count=1)
    return result.downtime_avoided, result.chosen[0]


def metrics(data):
    result = kingpost.measure_resilience(data, **OF_CURVES)
    return result.events.loss.max(), result.events.loss.sum(), result.events.depth.max()


def forecast(data):
    last = kingpost.forecast(data, **OF_CURVES, horizon=12, model="last").to_frame().iloc[-1]
    return ((last.time - START) / pd.Timedelta("1h"),)


def backtest(data):
    result = kingpost.backtest(data, **OF_CURVES, horizon=6, model="drift", folds=3)
    return (result.to_frame().select_dtypes("number").iloc[0, -1],)


def compare(data):
    result = kingpost.compare_models(data.assign(x=np.sin(data.index)), **OF_CURVES, models="mlri")
    return (result.to_frame().select_dtypes("float").iloc[0].abs().max(),)


def allocate(data):
    given = {"performance": "performance", "time": "date", "event": "event", "budget": 80}
    result = kingpost.allocate_effort(data, **given, efforts={"crews": 3, "spending": 1})
    return (result.cost, result.events_used)


def inspect(data):
    return (kingpost.inspect_table(data).shape,)


COMMANDS = {
    "downtime": (stops, lambda data: downtime(data, **OF_STOPS)),
    "downtime of a log": (signals, lambda data: downtime(data, time="time", failure="down")),
    "critical": (stops, lambda data: critical(data, **OF_STOPS)),
    "critical of a log": (signals, lambda data: critical(data, time="time", failure="down")),
    "harden": (stops, harden),
    "risk": (
        stops,
        lambda data: (kingpost.estimate_risk(data, **OF_STOPS, within="1d").base_rate,),
    ),
    "explain": (
        signals,
        lambda data: (
            kingpost.explain_incident(data, time="time", at="2023-02-07 14:00").suspects.name[0],
        ),
    ),
    "metrics": (storms, metrics),
    "forecast": (storms, forecast),
    "backtest": (storms, backtest),
    "compare": (storms, compare),
    "allocate": (efforts, allocate),
    "inspect": (stops, inspect),
}

# Their folds or usable events change with any missing row, so the spoiled rows must act as missing.
BY_FOLD = "backtest", "compare", "allocate"


@cache
def clean(command, seed):
    make, analyse = COMMANDS[command]
    return analyse(make(seed))


@st.composite
def spoiled(draw, frame):
    """The frame with mistyped years or placeholders, and lost ends, in up to 1% of its rows."""
    rng = np.random.default_rng(draw(st.integers(0, 999)))
    times = [name for name in ("start", "end", "time", "date") if name in frame]
    frame = frame.copy()
    for row in rng.choice(len(frame), draw(st.integers(1, len(frame) // 100)), replace=False):
        year, columns = draw(YEARS), draw(st.sampled_from([times, times[:1], times[-1:]]))
        for column in columns:
            frame.loc[row, column] = f"{year}{frame.loc[row, column][4:]}"
        if "end" in frame and draw(st.integers(0, 3)) == 0:
            frame.loc[row, "end"] = None
    return frame.sort_values(times[0]) if draw(st.booleans()) else frame


@pytest.mark.parametrize("command", COMMANDS)
@settings(max_examples=8)
@given(seed=st.integers(0, 1), data=st.data())
def test_a_few_spoiled_rows_decide_nothing(command, seed, data):
    make, analyse = COMMANDS[command]
    dirty = data.draw(spoiled(make(seed)))
    try:
        got = analyse(dirty)
    except InputError as error:
        got = str(error)
    if isinstance(got, str):
        assert re.search(r"rows? \d+", got)
    else:
        wanted = clean(command, seed)
        if command in BY_FOLD:
            wanted = analyse(dirty[(dirty.sort_index() == make(seed)).all(axis=1)].sort_index())
        near = (v if isinstance(v, str) else pytest.approx(v, 0.05) for v in wanted)
        assert got == tuple(near)


def with_end(row, end, seed=0):
    frame = stops(seed)
    frame.loc[row, "end"] = end
    return frame


@pytest.mark.parametrize("end", [None, "9999-12-31 00:00", "1900-01-01 00:00", "#VALUE!"])
def test_an_end_is_lost_if_its_unit_went_on_working(end):
    frame = with_end(5, end)
    frame.loc[5, "cause"] = "cable"
    result = kingpost.measure_downtime(frame, **OF_STOPS)
    assert result.hours == pytest.approx(clean("downtime", 0)[0], 0.01)
    assert any("unknown" in note and "row 5" in note for note in result.notes)


def test_an_end_is_open_if_its_unit_fell_quiet_and_is_asked_about_if_nothing_shows():
    frame = with_end(400, None)
    left = (pd.Timestamp(frame.end.dropna().max()) - pd.Timestamp(frame.start[400])).days * 24
    quiet = frame[(frame.unit != frame.unit[400]) | (frame.index <= 400)]
    assert kingpost.measure_downtime(quiet, **OF_STOPS).hours > left
    frame.loc[400, "unit"] = 99
    with pytest.raises(InputError, match=r"row 400.* add up to [\d,]+ hours.* about [\d,]+"):
        kingpost.measure_downtime(frame, **OF_STOPS)
    hours = (downtime(frame, **OF_STOPS, empty_ends=said)[0] for said in ("open", "unknown"))
    assert next(hours) - next(hours) == pytest.approx(left, abs=30)


@given(seed=st.integers(0, 999), spread=st.floats(0.3, 2))
def test_true_long_repairs_are_kept_and_raise_no_doubt(seed, spread):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame({"start": rng.uniform(0, 9000, 300), "unit": range(300)})
    frame["end"] = frame.start + rng.lognormal(1, spread, 300)
    frame = frame[frame.end < frame.start.max()]
    result = kingpost.measure_downtime(frame, on="start", off="end", unit="unit", time_unit="h")
    assert result.hours == pytest.approx((frame.end - frame.start).sum())
    assert result.nuisances.empty


def test_a_journal_that_lost_an_end_does_not_run_on_to_the_next_event():
    times = [time + edge for time in range(0, 3000, 100) for edge in (0, 2)]
    journal = pd.DataFrame({"t": times, "edge": ["raised", "cleared"] * 30, "alarm": "x"})
    result = kingpost.measure_downtime(journal.drop(21), time="t", tag="alarm")
    assert (result.count, result.hours) == (30, 60)


def test_orders_that_were_carried_over_into_an_export_do_not_stretch_its_span():
    old = stops(0)[:10].assign(unit=range(10), start=[f"2022-0{n % 9 + 1}-01" for n in range(10)])
    result = kingpost.measure_downtime(
        pd.concat([old.assign(end="2023-01-01 02:00"), stops(0)]), **OF_STOPS
    )
    assert result.span[0].year == 2023
    usual = kingpost.measure_downtime(stops(0), **OF_STOPS)
    assert result.mtbf == pytest.approx(usual.mtbf, 0.02)


@pytest.mark.parametrize("tag", [None, "status"])
def test_a_polled_status_does_not_hold_through_a_silence_or_after_retirement(tag):
    polls = [
        ("shop", t, "down" if 95 <= t < 300 else "up") for t in (*range(100), *range(300, 400))
    ]
    polls += [("old", t, "down" if t > 45 else "up") for t in range(50)]
    log = pd.DataFrame(polls, columns=["monitor", "t", "status"])
    given = {"time": "t", "unit": "monitor", "held": True, "failure": "status", "tag": tag}
    result = kingpost.measure_downtime(log, **given)
    assert (result.hours, result.observed) == (5 + 4, 199 + 50)


@pytest.mark.parametrize("held", [False, True])
def test_no_loss_is_drawn_across_a_long_gap_but_a_short_one_is_bridged(held):
    curve = storms(0)
    whole = kingpost.measure_resilience(curve, **OF_CURVES, baseline=100, held=held)
    brief, long = (
        kingpost.measure_resilience(curve.drop(range(*gap)), **OF_CURVES, baseline=100, held=held)
        for gap in ((120, 124), (103, 340))
    )
    assert brief.events.loss.sum() == pytest.approx(whole.events.loss.sum(), 0.01)
    assert long.events.loss[0] < 3.5 * curve.out[100]
    assert pd.isna(long.events.recovered[0])
    assert "1 event had not ended" in long.summary()


def test_a_feed_that_leaves_out_its_zeros_is_recognised_or_asked_about():
    time = pd.date_range(START, periods=3001, freq="h")
    onsets = 1 + np.cumsum([0, *(20 * 1.28 ** np.arange(14)).astype(int)])
    dwindling, level = (
        pd.DataFrame({"time": time, "out": np.convolve(np.isin(range(3001), onsets), shape)[:3001]})
        for shape in ([900 // 2**n for n in range(9)], [500] * 9)
    )
    loss = kingpost.measure_resilience(dwindling[dwindling.out > 0], **OF_CURVES).events.loss
    assert (len(loss), loss.median()) == (15, pytest.approx(dwindling.out.sum() / 15))
    with pytest.raises(InputError, match="gaps='zero'"):
        kingpost.measure_resilience(level[level.out > 0], **OF_CURVES)
    events = kingpost.measure_resilience(level[level.out > 0], **OF_CURVES, gaps="zero").events
    assert (len(events), events.loss.median()) == (15, 4500)


@pytest.mark.parametrize(("last", "rows"), [(300, 24), (990, 25)])
def test_a_period_that_is_not_over_is_no_fall_but_an_early_level_is_kept(last, rows):
    ends = [*pd.date_range("2022-01-31", periods=24, freq="ME"), pd.Timestamp("2024-01-09")]
    curve = pd.DataFrame({"end": ends, "trips": [*range(1000, 1024), last]})
    assert len(kingpost.measure_resilience(curve, performance="trips", time="end").series) == rows


def test_an_absurd_age_is_refused_with_its_row():
    lives = pd.DataFrame({"age": [*range(1, 30), 1e300], "failed": [0, 1] * 15, "load": range(30)})
    with pytest.raises(InputError, match=r"row 29.*absurd"):
        kingpost.find_critical(lives, age="age", failure="failed")


def test_a_spreadsheets_day_numbers_are_not_taken_for_bare_times():
    frame = pd.DataFrame({"start": [45292.25, 45293.5], "end": [45292.5, 45294]})
    with pytest.raises(InputError, match="spreadsheet's dates"):
        kingpost.measure_downtime(frame, on="start", off="end")
    assert kingpost.measure_downtime(frame, on="start", off="end", time_unit="days").hours == 18


@pytest.mark.parametrize(("row", "end"), [(780, "2024-01-02"), (799, "2024-03-01")])
def test_a_written_end_just_beyond_the_record_is_never_overwritten_unasked(row, end):
    frame = with_end(row, f"{end} 00:00")
    with pytest.raises(InputError, match=f"row {row}"):
        kingpost.measure_downtime(frame, **OF_STOPS)
    kept = kingpost.measure_downtime(frame, **OF_STOPS, empty_ends="open", until="2024-03-01")
    lengths = pd.to_datetime(frame.end) - pd.to_datetime(frame.start)
    assert kept.summed_hours == pytest.approx(lengths.sum() / pd.Timedelta("1h"))


def test_a_storm_that_is_reported_only_by_day_stays_one_event():
    curve = storms(0)[:300]
    by_day = curve[(curve.index % 24).isin(range(4, 14))]
    whole, seen = (
        kingpost.measure_resilience(c, **OF_CURVES, baseline=100) for c in (curve, by_day)
    )
    assert seen.events.loss.max() > 0.95 * whole.events.loss.max()
    assert len(seen.events) == 1


def test_heartbeats_that_come_only_while_up_leave_the_outage_whole():
    rows = [(t, "up") for t in (*range(50), *range(100, 150))] + [(50, "down")]
    log = pd.DataFrame(rows, columns=["t", "status"])
    assert kingpost.measure_downtime(log, time="t", held=True, failure="status").hours == 50


def test_irregular_polls_do_not_hold_through_months_of_silence():
    times = np.cumsum(np.random.default_rng(0).uniform(0.2, 1, 400)) + 4000 * (np.arange(400) > 200)
    log = pd.DataFrame({"t": times, "down": np.isin(range(400), range(198, 201))})
    assert kingpost.measure_downtime(log, time="t", held=True, failure="down").hours < 3


def test_stops_with_only_a_date_and_a_duration_add_up_within_their_day():
    frame = pd.DataFrame({"day": ["2024-01-13"] * 3 + ["2024-01-20"], "minutes": [60, 120, 60, 30]})
    result = kingpost.measure_downtime(frame, on="day", off="minutes")
    assert (result.count, result.outages, result.hours) == (4, 4, 4.5)


def test_storms_of_tickets_that_are_months_apart_are_separate_events():
    rng = np.random.default_rng(0)
    start = START + pd.to_timedelta(np.repeat([0, 200], 300) + rng.random(600) / 100, "D")
    tickets = pd.DataFrame({"start": start, "hours": rng.uniform(20, 40, 600), "out": 100.0})
    tickets.loc[[0, 300], ["start", "hours", "out"]] = [
        [START, 41, 9e4],
        [start[300:].min(), 41, 9e4],
    ]
    result = kingpost.measure_resilience(tickets, performance="out", on="start", off="hours")
    assert len(result.events) == 2


def test_a_short_span_casts_no_doubt_on_a_repair_that_outlasts_it():
    frame = with_end(5, "2023-09-01 00:00")
    result = kingpost.measure_downtime(frame, **OF_STOPS, since="2023-03-01", until="2023-04-01")
    assert result.units.hours.max() == 31 * 24


def test_a_late_report_of_a_recovery_raises_no_question_but_a_wrong_year_does():
    times = [*pd.date_range(START, periods=12), pd.Timestamp("2023-03-20")]
    curve = pd.DataFrame({"time": times, "out": [*range(1200, 0, -100), 5]})
    assert len(kingpost.measure_resilience(curve, **OF_CURVES).series) == 13
    curve.loc[12, "time"] = pd.Timestamp("2024-01-13")
    with pytest.raises(InputError, match="row 12"):
        kingpost.measure_resilience(curve, **OF_CURVES)
