"""Typed spans and moments, and the changes of the clocks."""

from zoneinfo import ZoneInfo

import pandas as pd
import pytest

import kingpost
from kingpost.records.time.calendar import Step
from kingpost.records.time.clock import SECOND, Clock, count_steps
from kingpost.runtime.errors import InputError

LIST = {"on": "start", "off": "end", "unit": "unit"}


@pytest.mark.parametrize(
    ("typed", "hours"),
    [
        ("90min", 1.5),
        ("2h 15m in", None),
        ("3d", 72),
        ("2 weeks", 336),
        ("6m", None),
        ("1:30", 1.5),
        ("5", None),
    ],
)
def test_a_span_is_read_alike_wherever_it_is_typed(typed, hours):
    if hours is None:
        with pytest.raises(InputError, match="like 30s"):
            Clock(True).span(typed, "--step")
    else:
        assert Clock(True).span(typed, "--step") == hours * 3600 * SECOND
        assert Clock(False, unit="minute").span(typed, "--step") == pytest.approx(60 * hours)
        assert count_steps(typed, Step("clock", 1800), "--horizon") == 2 * hours


def test_a_bare_time_is_in_the_zone_of_the_records():
    tokyo = Clock(True, ZoneInfo("Asia/Tokyo"))
    assert tokyo.time("2024-01-02", "--from") == pd.Timestamp("2024-01-01 15:00", tz="UTC")
    assert tokyo.time("2024-01-02T00:00Z", "--from") == pd.Timestamp("2024-01-02", tz="UTC")


@pytest.mark.parametrize("zone", ["America/Los_Angeles", "Australia/Adelaide", "America/Santiago"])
def test_offsets_that_change_show_their_zone(zone):
    starts = pd.DatetimeIndex(["2024-01-10 08:00", "2024-06-30 21:00", "2024-07-01 01:00"], tz=zone)
    stops = pd.DataFrame({"start": starts.map(pd.Timestamp.isoformat), "minutes": 60})
    found = kingpost.measure_downtime(
        stops, on="start", off="minutes", since="2024-01-01", until="2024-07-01"
    )
    assert (found.hours, found.span[1]) == (2, pd.Timestamp("2024-07-01", tz=zone))


def minutes(rows, columns="unit start end", **keywords):
    stops = pd.DataFrame(rows, columns=columns.split())
    events = kingpost.read_history(stops, **LIST | keywords, time_zone="Europe/Berlin").events
    return ((events.end - events.start).dt.total_seconds() / 60).tolist()


def test_the_hour_that_comes_twice_is_settled_within_each_unit():
    rows = [
        ("A", "02:10", "02:50"),
        ("B", "02:20", "02:30"),
        ("C", "02:40", "02:10"),
        ("C", "02:20", "03:10"),
    ]
    dated = [(unit, f"2024-10-27 {start}", f"2024-10-27 {end}") for unit, start, end in rows]
    assert minutes(dated) == [40, 10, 30, 50]


@pytest.mark.parametrize(
    ("date", "hours"), [("2024-03-30", 7), ("2024-10-26", 9), ("2024-06-01", 8)]
)
def test_a_night_has_its_true_length(date, hours):
    rows = [("A", date, "22:00", "06:00"), ("B", date, "10:00", "11:00")]
    assert minutes(rows, "unit date start end", on="date,start", off="date,end") == [60 * hours, 60]
