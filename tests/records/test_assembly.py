"""Filters, registers and appended records leave the true hours and the true time observed."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import kingpost
from kingpost import InputError, tables

START = pd.Timestamp("2024-01-01")
STOPS = pd.DataFrame(
    {"pump": [*"ABCA"], "why": ["seal", "motor"] * 2, "a": [0, 10, 20, 90], "b": [5, 15, 50, 100]}
)
OF_STOPS = {"tag": "why", "on": "a", "off": "b", "unit": "pump"}


def account(data, **keywords):
    result = kingpost.measure_downtime(data, **keywords)
    return result.hours, result.observed


@settings(max_examples=15, deadline=None)
@given(seed=st.integers(0, 999), least=st.floats(0.05, 0.8))
def test_rows_that_a_filter_drops_from_a_log_are_not_observed(seed, least):
    down, load = np.random.default_rng(seed).random((2, 400))
    times = pd.date_range(START, periods=400, freq="h")
    log = pd.DataFrame({"time": times, "down": down < 0.2, "load": np.r_[load[1:], 0]})
    kept = log[log.load > least]
    got = account(log, time="time", failure="down", where=f"load>{least!r}")
    assert got == pytest.approx((kept.down.sum(), len(kept)))


def test_a_filter_may_pick_one_of_two_interleaved_series():
    times = pd.date_range(START, periods=200, freq="30min")
    log = pd.DataFrame({"time": times, "site": ["A", "B"] * 100, "down": np.arange(200) % 20 == 2})
    assert account(log, time="time", failure="down", where="site=A") == (10, 100)


@pytest.mark.parametrize("tag", [None, "state"])
def test_statuses_hold_alike_with_and_without_a_tag(tag):
    states = ["up", "down", "service", "up", "up", "down"]
    log = pd.DataFrame({"unit": [*"AAAABB"], "t": [0, 10, 12, 100, 0, 30], "state": states})
    given = {"time": "t", "unit": "unit", "held": True, "failure": "state", "failed_when": "down"}
    assert account(log, **given, tag=tag) == (72, 200)
    assert account(log, **given, tag=tag, where="state!=service")[0] == 72


@pytest.mark.parametrize(("test", "wanted"), [("model=x", (20, 200)), ("pump=A", (15, 100))])
def test_a_filter_chooses_the_units_of_a_register(test, wanted):
    register = pd.DataFrame({"pump": [*"ABC"], "model": [*"xxy"]})
    assert account([STOPS, register], **OF_STOPS, where=test) == wanted
    assert account(STOPS, **OF_STOPS, fleet=register, where=test) == wanted


def test_a_filter_on_time_keeps_a_journals_event_whole():
    journal = pd.DataFrame({"t": [0, 2, 50, 53, 99, 100], "edge": ["raised", "cleared"] * 3})
    history = kingpost.read_history(journal.assign(why="x"), time="t", tag="why", until=100)
    assert account(history.where("start<=50")) == (5, 100)


def test_an_appended_history_keeps_its_filter_and_must_be_read_alike():
    history = kingpost.read_history(STOPS, **OF_STOPS)
    joined = history.where("start<15").append(history.where("start>=15", "cause=seal"))
    assert sorted(joined.events.start) == [0, 10, 20]
    with pytest.raises(InputError, match="different 'time_unit'"):
        history.append(kingpost.read_history(STOPS, **OF_STOPS, time_unit="min"))


def test_a_laid_out_table_may_lose_its_first_rows():
    table = tables.from_events(STOPS, **OF_STOPS, step=1)
    assert account(tables.choose_rows(table, "time>=30"), failure="failure") == (30, 210)


def test_a_stop_at_the_edge_of_a_units_spells_still_shows_that_they_are_listed():
    states = ["down", "run", "run", "down"]
    spells = pd.DataFrame(
        {"pump": [*"AABB"], "why": states, "a": [0, 2, 80, 90], "b": [2, 20, 90, 92]}
    )
    assert account(spells, **OF_STOPS, failure="why", failed_when="down") == (4, 32)


def test_the_repeated_hour_is_settled_by_unit_in_a_frame_as_in_its_file(tmp_path):
    day = "2024-10-27 "
    starts, ends = ["01:00", "02:40", "01:00", "02:10"], ["01:30", "04:00", "01:10", "05:00"]
    stops = STOPS.assign(pump=[*"AABB"], a=[day + t for t in starts], b=[day + t for t in ends])
    stops.to_csv(path := tmp_path / "stops.csv", index=False)
    frame = kingpost.read_table(path, time_zone="Europe/Berlin")
    assert account(frame, **OF_STOPS)[0] == pytest.approx(410 / 60)
    assert account(path, **OF_STOPS, time_zone="Europe/Berlin")[0] == pytest.approx(410 / 60)


def test_a_planned_date_lasts_25_hours_when_the_clocks_go_back():
    stops = STOPS[:2].assign(pump="A", a=["2024-10-26 00:00", "2024-10-28 23:00"], b=60)
    planned = pd.DataFrame({"start": ["2024-10-27"], "end": ["2024-10-27"]})
    given = OF_STOPS | {"time_unit": "min", "time_zone": "Europe/Berlin"}
    assert account(stops, **given, planned=planned) == (2, 48)


def test_an_incident_is_explained_within_its_historys_span():
    log = pd.DataFrame(np.random.default_rng(0).normal(size=(400, 2)), columns=["early", "late"])
    log["t"] = log.index
    log.loc[200:, "early"] += 8
    log.loc[300:, "late"] += 80
    history = kingpost.read_history(log, time="t", until=250)
    assert repr(kingpost.explain_incident(history, at=205).tables()) == repr(
        kingpost.explain_incident(log[:251], time="t", at=205).tables()
    )


def test_a_filter_may_name_a_cause_or_a_unit_that_spans_several_columns():
    stops = STOPS.assign(site=[*"NNSN"], part=["lip", None, None, None])
    history = kingpost.read_history(stops, **OF_STOPS | {"tag": "why,part", "unit": "site,pump"})
    assert account(history.where("cause=seal / lip")) == (5, 300)
    assert account(history.where("unit=N / A")) == (15, 100)


def test_midnight_to_midnight_is_a_whole_day_only_within_a_stop():
    days = pd.to_datetime(["2024-01-01", "2024-01-02", "2024-01-03", "2024-01-04", "2024-02-01"])
    clocks = {
        "start": ["22:00", *["00:00"] * 4],
        "end": ["23:59", "00:00", "00:00", "03:00", "00:00"],
    }
    stops = pd.DataFrame({"date": days.strftime("%Y-%m-%d"), **clocks})
    result = kingpost.measure_downtime(stops, on="date,start", off="date,end")
    assert (result.count, result.hours) == (2, 53)


def test_a_unit_that_was_never_seen_running_is_no_outlier():
    stops = pd.DataFrame({"pump": [*"AB" * 10, "C"], "why": "x", "a": [*range(10, 210, 10), 0]})
    stops["b"] = np.r_[stops.a[:-1] + 1, 300]
    assert kingpost.measure_downtime(stops, **OF_STOPS, until=300).outliers.empty


def test_alarms_left_open_count_their_overlap_once():
    stops = pd.DataFrame({"pump": "A", "why": "x", "a": [*range(10), 100, 200]})
    stops["b"] = np.r_[stops.a[:10] + 0.1, np.nan, np.nan]
    result = kingpost.measure_downtime(stops, **OF_STOPS, until=500, empty_ends="open")
    assert result.nuisances.hours.tolist() == [400]
