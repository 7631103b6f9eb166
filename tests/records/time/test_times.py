import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from kingpost.records.time.times import read_times
from kingpost.runtime.errors import InputError
from kingpost.tables import open_table


def read(cells, name="date", **reading):
    columns = cells if isinstance(cells, dict) else {name: list(cells)}
    return read_times(open_table(pd.DataFrame(columns), **reading), ",".join(columns)).index


@given(
    st.integers(0, 30 * 365 * 24),
    st.sampled_from(
        [
            *("%Y-%m-%dT%H:%M:%S.%f", "%Y/%m/%d %H:%M", "%d.%m.%Y %H:%M", "%d/%m/%y %H"),
            *("%m/%d/%Y %I:%M:%S %p", "%d-%b-%y %H:%M:%S", "%A, %B %d, %Y %I %p", "%Y%m%d %H:%M"),
            *("%d %b %Y %H:%M", "%d%b%Y %H:%M"),
        ]
    ),
)
def test_spellings(hours, spelling):
    times = pd.date_range(pd.Timestamp("1990") + pd.Timedelta(hours=hours), periods=80, freq="7h")
    assert list(read(times.strftime(spelling))) == list(times)


@pytest.mark.parametrize(
    ("cells", "wanted"),
    [
        (["9/18/22 18:48", "2022-09-19T01:00:00"], ["2022-09-18 18:48", "2022-09-19 01:00"]),
        (
            ["2020-03", "2020M04", "May 2020", "Jun-20"],
            pd.date_range("2020-03", "2020-06", freq="MS"),
        ),
        (["2020Q2", "Q3 2020", "2020-W02"], ["2020-04-01", "2020-07-01", "2020-01-06"]),
        (
            ["31 Jan 24", "Feb 1, 24", "2024-02-01 24:00"],
            ["2024-01-31", "2024-02-01", "2024-02-02"],
        ),
        ([20200131, 20200201], ["2020-01-31", "2020-02-01"]),
        ([202012, 202101], ["2020-12-01", "2021-01-01"]),
        ([45292, 45292.25], ["2024-01-01", "2024-01-01 06:00"]),
        ([1_700_000_000], ["2023-11-14 22:13:20Z"]),
        (
            ["2021-03-28T01:00+01:00", "2021-03-28T03:00+02:00"],
            ["2021-03-28 00:00Z", "2021-03-28 01:00Z"],
        ),
        (["2021-03-28T00:00+01:00", "2021-03-29T00:00+02:00"], ["2021-03-28", "2021-03-29"]),
        ({"Year": [2017], "Month": ["Sep"], "Day": [29]}, ["2017-09-29"]),
        ({"Day": [3], "Month": [4], "Year": [2017]}, ["2017-04-03"]),
        ({"Year": [2017], "Quarter": [3]}, ["2017-07-01"]),
        ({"Date": ["13/01/2020"], "Time": ["6:30"]}, ["2020-01-13 06:30"]),
        ({"Date": pd.to_datetime(["2020-01-13"]), "Hour": [6]}, ["2020-01-13 06:00"]),
    ],
)
def test_known_times(cells, wanted):
    assert list(read(cells)) == [pd.Timestamp(time) for time in wanted]


def test_plain_numbers_stay_numbers():
    assert list(read([2001, 2002])) == [2001, 2002]
    assert list(read([45292, 45293], "second")) == [45292, 45293]


def test_day_or_month_first_is_settled_by_even_spacing_or_asked():
    months = pd.date_range("2020-01", periods=24, freq="MS")
    days = pd.date_range("2024-01-20", periods=24)
    for times, spelling in ((months, "%m/%d/%Y"), (months, "%d/%m/%Y"), (days, "%d-%m-%y")):
        assert list(read(times.strftime(spelling))) == list(times)
    with pytest.raises(InputError, match="year first"):
        read(days.strftime("%y-%m-%d"))
    unclear = months[:12].strftime("%m/%d/%Y")
    with pytest.raises(InputError, match=r"day_first=True.* or .*day_first=False"):
        read(unclear)
    assert read(unclear, day_first=True)[-1] == pd.Timestamp("2020-01-12")


def test_dates_that_a_spreadsheet_has_half_converted_are_refused():
    days = pd.date_range("2024-03-01", periods=31)
    with pytest.raises(InputError, match="exchanged"):
        read(np.where(days.day <= 12, days.strftime("%Y-%d-%m"), days.strftime("%d/%m/%Y")))


@pytest.mark.parametrize(
    "cell",
    [
        "2024-02-30",
        "soon",
        "2024-01-01 25:00",
        "2024-01-01 10:00Z",
        "13/13/2024",
        "a\nb",
        "7",
        "jane 2024",
        "2024w0",
    ],
)
def test_a_bad_time_is_refused_with_its_row(cell):
    with pytest.raises(InputError, match=r"row \d, column 'date'"):
        read(["2024-01-01", "2024-01-02", cell])


@pytest.mark.parametrize("direction", [1, -1])
def test_the_hour_that_comes_twice(direction):
    times = pd.date_range("2021-10-31", periods=20, freq="20min", tz="Europe/Berlin")[::direction]
    assert list(read(times.strftime("%F %R"), time_zone="Europe/Berlin")) == list(times)


def test_an_hour_that_never_came_or_an_unknown_zone_is_refused():
    for zone in ("Europe/Berlin", "Mars/Olympus", "Europe"):
        with pytest.raises(InputError, match="time_zone"):
            read(["2021-03-28 02:30"], time_zone=zone)
