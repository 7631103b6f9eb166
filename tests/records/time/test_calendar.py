import numpy as np
import pandas as pd
import pytest

from kingpost.records.time.calendar import Step

CALENDARS = {
    "MS": "month",
    "ME": "month",
    "BME": "month",
    "BMS": "month",
    "BQE": "quarter",
    "SMS": "half month",
    "SME": "half month",
    "QS": "quarter",
    "QE": "quarter",
    "YS": "year",
    "YE": "year",
    "W-FRI": "week",
    "4W": "4-week step",
    "B": "business day",
    "D": "day",
    "h": "hour",
    "15min": "15-minute step",
    "100ms": "0.1-second step",
}


@pytest.mark.parametrize("zone", [None, "Europe/Berlin"])
@pytest.mark.parametrize(("frequency", "unit"), CALENDARS.items())
def test_the_calendar_goes_on_as_pandas_has_it_and_gaps_stay(frequency, unit, zone):
    times = pd.date_range("2021-03-10", periods=40, freq=frequency, tz=zone)
    kept = np.delete(np.arange(25), [3, 4, 11])
    step = Step.infer(times[kept])
    assert step.unit == unit
    assert list(step.after(times[24], 15)) == list(times[25:])
    assert step.positions(times[kept]) == pytest.approx(kept, abs=1e-4)


def test_the_thirtieth_comes_back_after_february():
    step = Step.infer(pd.to_datetime(["2022-11-30", "2022-12-30", "2023-01-30", "2023-02-28"]))
    assert list(step.after("2023-02-28", 2).day) == [30, 30]


def test_irregular_reports_keep_their_real_distances():
    times = pd.Timestamp("2020-01-01") + pd.to_timedelta([0, 6, 13, 19, 30, 36], unit="h")
    step = Step.infer(times)
    assert step.span(2) == "12 hours"
    assert step.positions(times, times[1])[2] == pytest.approx(7 / 6)


def test_numbers_stay_whole_where_they_were():
    assert list(Step.infer(pd.Index([2, 4, 8])).after(8, 2)) == [10, 12]
    assert list(Step.infer(pd.Index([0.1, 0.2, 0.3])).after(0.3, 1)) == [0.4]


@pytest.mark.parametrize(
    ("frequency", "last", "following"),
    [
        ("MS", "2023-12-20", "2024-01-01"),
        ("ME", "2023-12-29", "2024-01-31"),
        ("SMS", "2023-12-13", "2023-12-15"),
    ],
)
def test_a_last_row_off_the_calendar_skips_no_period(frequency, last, following):
    step = Step.infer(pd.date_range("2022", periods=20, freq=frequency))
    assert step.after(last, 1)[0] == pd.Timestamp(following)
