"""One list of outages, in the forms in which people keep it."""

import numpy as np
import pandas as pd
import pytest

from kingpost.records.views.log import as_log
from kingpost.runtime.errors import InputError
from kingpost.tables import add_labels, from_intervals, open_table

HOURS = pd.date_range("2024-03-13", periods=240, freq="h")
LOG = pd.DataFrame({"time": HOURS, "pump": np.arange(240) % 7 // 6})
FIRSTS, LENGTHS = np.array([9, 47, 80, 130, 200]), np.array([3, 2, 1, 2, 2])  # one spans midnight
DOWN = [
    row for first, n in zip(FIRSTS, LENGTHS, strict=True) for row in range(first, first + n + 1)
]
STARTS, ENDS = HOURS[FIRSTS], HOURS[FIRSTS + LENGTHS]
DAY, CLOCK = "%m/%d/%Y", "%H:%M"
FORMS = {
    "plain": {"start": STARTS, "end": ENDS},
    "dates and clocks": {
        "Date Event Began": STARTS.strftime(DAY),
        "Time Event Began": STARTS.strftime("%I:%M %p"),
        "Date of Restoration": ENDS.strftime(DAY),
        "Time of Restoration": ENDS.strftime("%I:%M %p"),
    },
    "dates, then clocks": {"a": STARTS.date, "b": ENDS.date, "c": STARTS.time, "d": ENDS.time},
    "one date": {
        "Day": STARTS.strftime(DAY),
        "From": STARTS.strftime(CLOCK),
        "To": ENDS.strftime(CLOCK),
    },
    "minutes": {"start": STARTS, "duration_min": 60 * LENGTHS},
    "hours": {"when": STARTS, "Hours": LENGTHS},
    "clock lengths": {
        "Day": STARTS.strftime(DAY),
        "At": STARTS.strftime(CLOCK),
        "Duration": [f"{n}:00" for n in LENGTHS],
    },
    "worded lengths": {"start": STARTS, "duration": ["3 hrs", "120 min", "1,0h", "1h 60m", "PT2H"]},
    "minutes by the clock": {
        "start": STARTS,
        "duration (mm:ss)": [f"{60 * n}:00" for n in LENGTHS],
    },
    "another time": {"start": STARTS, "last_updated": HOURS[-1], "duration_h": LENGTHS},
    "a label beside": {"start": STARTS, "failure": "yes", "end": ENDS},
    "clocks as numbers": {
        "Start Date": STARTS.date,
        "Start Time": 100 * STARTS.hour,
        "End Date": ENDS.date,
        "End Time": ENDS.strftime("%H%M"),
    },
    "spans": {"start": STARTS, "took": ENDS - STARTS},
    "three times": {"created": STARTS, "seen": STARTS + pd.Timedelta("5min"), "resolved": ENDS},
    "an unknown end": {"start": STARTS, "end": [*map(str, ENDS[:-1]), "Unknown"]},
    "an empty end": {"start": STARTS, "end": ENDS.where(FIRSTS != 130)},
}


def down(labels, log=LOG, **roles):
    table = add_labels(log, pd.DataFrame(labels), time="time", **roles)
    return np.flatnonzero(table["failure"] == 1).tolist(), " ".join(table.notes)


@pytest.mark.parametrize("form", FORMS)
def test_labels_and_planned_outages_cover_the_same_rows(form):
    rows, notes = down(FORMS[form])
    assert (rows, "1 interval(s) whose end is unknown" in notes) == (DOWN, form.startswith("an "))
    log = as_log(
        LOG.assign(trip=HOURS.hour == 3), failure="trip", planned=pd.DataFrame(FORMS[form])
    )
    assert np.flatnonzero(~log.usable).tolist() == DOWN


@pytest.mark.parametrize("form", FORMS)
def test_alarms_cover_the_same_rows(form):
    names = list(FORMS[form])
    alarms = pd.DataFrame(FORMS[form]).assign(alarm="pump")
    table = from_intervals(alarms, tag="alarm", on=names[0], off=names[-1], step="1h")
    hours = HOURS.get_indexer(table["time"][table["pump"] == 1])
    assert hours.tolist() == sorted(set(DOWN) - set(FIRSTS + LENGTHS))


@pytest.mark.parametrize("end", [None, "ongoing"])
def test_the_last_outage_may_be_still_open(end):
    rows, notes = down({"start": STARTS, "end": [*map(str, ENDS[:-1]), end]})
    assert (rows, "still open" in notes) == ([*DOWN, *range(203, 240)], True)


def test_an_empty_end_is_unknown_though_another_outage_starts_with_it():
    assert down({"start": STARTS.insert(0, STARTS[0]), "end": ENDS.insert(0, pd.NaT)})[0] == DOWN


def test_a_downtime_of_0_or_1_is_a_label():
    assert down({"time": HOURS, "downtime": 1 * np.isin(range(240), DOWN)})[0] == DOWN


def test_a_duration_tells_how_many_days_lie_between_two_clock_times():
    one = {"Date": ["2024-03-13"], "Start": ["10:00"], "End": ["12:00"], "duration_min": [26 * 60]}
    assert down(one)[0] == [*range(10, 37)]


def test_a_few_faulty_intervals_are_counted():
    starts = HOURS[::6].to_series(index=range(40))
    ends = starts + pd.Timedelta("1h")
    starts[3], ends[5] = pd.NaT, HOURS[0]
    rows, notes = down({"start": starts, "end": ends})
    assert rows == [row for row in range(240) if row % 6 < 2 and row // 6 != 3]
    assert "1 event(s) with no start" in notes
    assert "1 interval(s) whose end is unknown or impossible" in notes


def test_a_list_of_moments_marks_a_row_each(tmp_path):
    pd.Series(STARTS - pd.Timedelta("10min")).to_csv(tmp_path / "a.csv", index=False, header=False)
    table = add_labels(LOG, open_table(tmp_path / "a.csv"))
    assert np.flatnonzero(table["failure"]).tolist() == FIRSTS.tolist()


def test_labels_with_times_are_matched_by_them_though_no_time_is_named():
    labels = pd.DataFrame({"time": HOURS, "failure": np.isin(range(240), DOWN)})
    assert np.flatnonzero(add_labels(LOG, labels[::-1])["failure"]).tolist() == DOWN
    with pytest.raises(InputError, match="Only 10 of 240 rows"):
        as_log(add_labels(LOG, labels[labels.failure.diff().fillna(False)]), failure="failure")


def test_whole_days_by_an_end_or_by_a_length():
    by_end = down({"start": ["2024-03-14"], "end": ["2024-03-15"]})
    assert by_end == down({"start": ["2024-03-14"], "days": [2]}) == ([*range(24, 72)], "")


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        ({"start": STARTS, "duration": LENGTHS}, "has no unit"),
        ({"start": STARTS, "duration": ["3 h", "2", "1 h", "2 h", "2 h"]}, "'2' is not a length"),
        ({"opened": STARTS, "resolved": ENDS, "closed": ENDS}, "`on` and `off`"),
        ({"start": STARTS, "end": ["?", "?", *map(str, ENDS[2:])]}, "2 of the 5"),
    ],
)
def test_what_is_in_doubt_is_asked(labels, message):
    with pytest.raises(InputError, match=message):
        down(labels)


def test_the_command_takes_the_ends_that_it_is_told(command, tmp_path):
    LOG.to_csv(tmp_path / "log.csv", index=False)
    times = {"opened": STARTS, "resolved": ENDS, "closed": ENDS + pd.Timedelta("9h")}
    pd.DataFrame(times).to_csv(tmp_path / "out.csv", index=False)
    given = "--labels", "out.csv", "--on", "opened", "--off", "resolved", "--json"
    assert f'"downtime": {len(DOWN) / 240}' in command("critical", "log.csv", *given).stdout


def test_units_are_matched_under_any_heading_and_strays_are_counted():
    fleet = pd.concat([LOG.assign(unit="P1"), LOG.assign(unit="P2")])
    own = {"asset": "p2", **FORMS["plain"]}
    assert down(own, fleet, unit="unit")[0] == [240 + row for row in DOWN]
    assert "1 of 5 rows meet no row" in down(own, fleet[fleet.time < HOURS[190]], unit="unit")[1]
    with pytest.raises(InputError, match=r"2 of the 5 rows .* Spell them alike"):
        down({"unit": ["P1"] * 3 + ["P-2"] * 2, **FORMS["plain"]}, fleet, unit="unit")


def test_labels_that_fall_between_rows_are_counted_and_many_are_refused():
    def late(rows):
        times = HOURS + pd.to_timedelta(np.isin(range(240), rows) * 20, "min")
        return {"time": times, "failure": LOG.pump}

    assert "1 of 240 rows meet no row" in down(late([50]))[1]
    with pytest.raises(InputError, match="100 of the 240 labels"):
        down(late(range(100)))


def test_times_that_a_workbook_filled_down_meet_their_labels(tmp_path):
    exact = pd.date_range("2024", periods=3000, freq="min")
    crept = exact - pd.to_timedelta(np.arange(3000) // 20 * 5, "ms")
    pd.DataFrame({"time": crept, "pump": 0}).to_excel(tmp_path / "log.xlsx", index=False)
    log = open_table(tmp_path / "log.xlsx")
    assert down({"time": exact, "failure": 1}, log) == ([*range(3000)], "")
    assert down({"start": exact[[2900]], "end": exact[[2901]]}, log)[0] == [2900, 2901]
