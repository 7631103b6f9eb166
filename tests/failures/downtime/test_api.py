import json
from collections import Counter

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import kingpost
from kingpost import tables
from kingpost.runtime.errors import InputError

ROLES = {"tag": "cause", "on": "start", "off": "end", "unit": "unit", "time_unit": "h"}
EVENTS = st.lists(
    st.tuples(
        st.sampled_from("AB"), st.sampled_from("xyz"), st.integers(0, 50), st.integers(1, 20)
    ),
    min_size=1,
    max_size=12,
)


def stops(rows):
    frame = pd.DataFrame(rows, columns=["unit", "cause", "start", "length"])
    return frame.assign(end=frame.start + frame.pop("length"))


@given(EVENTS)
def test_against_counting_hour_by_hour(rows):
    result = kingpost.measure_downtime(stops(rows), **ROLES, fleet=5, since=0, until=60)

    def hours(chosen):
        return {(u, t) for u, _, start, n in chosen for t in range(start, min(start + n, 60))}

    def outages(chosen):
        return sum((u, t - 1) not in hours(chosen) for u, t in hours(chosen))

    def stops_of(chosen):
        """A row that starts as another of its unit and cause ends continues that one."""
        starts, ends = (Counter((u, c, t + n * k) for u, c, t, n in chosen) for k in (0, 1))
        return len(chosen) - (starts & ends).total()

    assert (result.hours, result.count) == (len(hours(rows)), stops_of(rows))
    assert result.availability == pytest.approx(1 - len(hours(rows)) / 300)
    assert result.outages == outages(rows)
    for table, column, observed, failures in (
        (result.causes, 1, 300, stops_of),
        (result.units, 0, 60, outages),
    ):
        for own in table.to_dict("records"):
            chosen = [row for row in rows if row[column] == own["name"]]
            assert (own["count"], own["hours"]) == (stops_of(chosen), len(hours(chosen)))
            assert own["mtbf"] == pytest.approx((observed - own["hours"]) / failures(chosen))
            repairs = sum(len(hours([row])) for row in chosen) if column else own["hours"]
            assert own["mttr"] == pytest.approx(repairs / failures(chosen))
    assert result.summed_hours == sum(len(hours([row])) for row in rows)
    assert result.causes.hours.is_monotonic_decreasing
    assert result.causes.opened_hours.sum() == result.timeline.amount.sum().round(6) == result.hours


def test_an_outage_is_charged_to_what_opened_it_and_a_blank_cause_has_a_row():
    rows = [("A", "seal", 0, 2), ("A", "motor", 0, 10), ("B", None, 5, 1)]
    result = kingpost.measure_downtime(stops(rows).assign(cost=[5, 70, None]), **ROLES, cost="cost")
    assert result.causes[["name", "hours", "opened_hours", "cost"]].to_numpy().tolist() == [
        ["motor", 10, 0, 70],
        ["seal", 2, 10, 5],
        ["(blank)", 1, 1, 0],
    ]
    assert all(flag in " ".join(result.notes) for flag in ("`since` and `until`", "`fleet`"))


def test_moments_have_counts_and_no_hours():
    result = kingpost.measure_downtime(
        stops([("A", "x", 0, 1), ("A", "x", 8, 1)]), tag="cause", time="start"
    )
    assert (result.availability, result.hours, result.mtbf) == (None, None, 4)
    assert result.to_dict()["causes"][0]["hours"] is None


def test_a_register_gives_the_units_and_their_time_in_service():
    day = pd.Timestamp("2024-01-01")
    events = pd.DataFrame(
        {"unit": ["p1"], "cause": "x", "start": day, "end": day + pd.Timedelta("6h")}
    )
    register = pd.DataFrame({"asset": ["P2", "P1"], "installed": ["2024-01-02", "2020-01-01"]})
    result = kingpost.measure_downtime(events, **ROLES, fleet=register, until="2024-01-03")
    assert (result.observed, result.units.name.tolist()) == (72, ["p1", "P2"])
    with pytest.raises(InputError, match="lacks the units 'p1'"):
        kingpost.measure_downtime(events, **ROLES, fleet=register[:1])


def test_alarms_that_chatter_or_were_left_open():
    rows = [("A", "flicker", 10 * n, 1) for n in range(4)] + [
        ("A", "door", 1000 * n, 5) for n in range(5)
    ]
    frame = stops([*rows, ("A", "door", 9000, np.nan), ("B", "flicker", 15, 1)])
    given = {"time_unit": "s", "until": 200_000, "empty_ends": "open"}
    found = kingpost.measure_downtime(frame, **ROLES | given)
    assert found.nuisances[["name", "problem", "events"]].to_numpy().tolist() == [
        ["door", "left open", 1],
        ["flicker", "chatters", 4],
    ]
    assert "left open" in found.summary()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"fleet": 1}, "2 units have events"),
        ({"since": 9, "until": 3}, "is empty"),
        ({"since": 50, "until": 60}, "No failure lies"),
        ({"changed": 99}, "within the time"),
        ({"since": "2024-01-01"}, "must be a number"),
        ({"time": "start"}, "Say when"),
        ({"time_unit": "fortnights"}, "time_unit"),
    ],
)
def test_what_makes_no_sense_is_refused(options, message):
    with pytest.raises(InputError, match=message):
        kingpost.measure_downtime(stops([("A", "x", 0, 2), ("B", "x", 4, 2)]), **ROLES | options)


GPU = {"unit": "node_id", "fleet": 400}
GPU_FORMS = {
    "faults.csv": {
        "tag": "Class",
        "on": "start",
        "off": "end",
        "since": "2024-03-30",
        "until": "2025-03-15",
    },
    "fault_trace.json": {
        "tag": "fault_type.Class",
        "time": "event_time",
        "time_unit": "days",
        "since": 0,
        "until": 350,
    },
}


@pytest.mark.parametrize("file", GPU_FORMS)
def test_a_real_cluster_to_the_hour_in_all_three_commands(shared, file):
    table, roles = tables.open_table(shared / "critical/gpu_cluster" / file), GPU | GPU_FORMS[file]
    found = kingpost.measure_downtime(table, **roles)
    hours = {
        "GPU": 24_560,
        "Unknown Error": 16_116,
        "Power Supply": 11_415,
        "NIC": 7692,
        "Fan": 7173,
    }
    top = found.causes[:5].set_index("name")
    assert list(top.hours.round().items()) == list(hours.items())
    assert (round(found.hours), round(found.availability, 4), top["count"].GPU) == (
        77_552,
        0.9769,
        158,
    )

    log, given = (
        tables.from_events(table, **roles),
        {"failure": "failure", "time": "time", "unit": "node_id"},
    )
    critical = kingpost.find_critical(log, **given)
    named = critical.components[:5].set_index("name")
    assert (critical.named[:5], critical.episode_count) == (list(hours), found.outages)
    assert 1 - critical.downtime == pytest.approx(found.availability)
    np.testing.assert_allclose(named[["failures", "mtbf", "mttr"]], top[["count", "mtbf", "mttr"]])
    np.testing.assert_allclose(named.downtime_share, top.share, atol=0.002)
    plan = kingpost.choose_hardening(log, **given, count=3)
    assert set(plan.chosen) == set(list(hours)[:3])
    assert plan.resilience.before[1] == pytest.approx(found.hours)


def test_four_files_of_a_fleet_go_in_with_one_command(shared, command):
    files = [
        shared / f"critical/azure_fleet/PdM_{name}.csv"
        for name in ("errors", "failures", "maint", "machines")
    ]
    roles = "--time", "datetime", "--unit", "machineID", "--tag", "errorID", "--json"
    found = json.loads(command("downtime", *files, *roles).stdout)
    assert found["count"] + 407 == sum(len(pd.read_csv(file)) for file in files[:3])
    assert any(note.startswith("407 event(s) lie outside") for note in found["notes"])
    failures = "--failure", "failure", "--failed-when", "comp*"
    found = json.loads(command("downtime", *files, *roles, *failures).stdout)
    assert {own["name"]: own["count"] for own in found["causes"]} == {
        "comp2": 259,
        "comp1": 192,
        "comp4": 179,
        "comp3": 131,
    }
    assert {"model1", "model2", "over 12"} <= {own["name"] for own in found["outliers"]}
    found = json.loads(command("critical", *files, *roles, *failures).stdout)
    assert {own["name"] for own in found["modes"] if own["lead"]} == {
        f"error{n}" for n in range(1, 6)
    }


def test_every_event_of_a_turbine_is_counted(shared):
    table = tables.open_table(shared / "critical/wind_turbine_events/event_data.csv")
    roles = {"tag": "code", "on": "time_on", "off": "time_off", "unit": "turbine_num"}
    assert kingpost.measure_downtime(table, **roles).count == 5604
    assert (
        kingpost.measure_downtime(table, **roles, failure="stop_cat", failed_when="fault*").count
        == 1039
    )


@pytest.mark.parametrize(
    ("text", "options", "count", "hours"),
    [
        # A start that is repeated, and an end of what began before the journal.
        ("t,tag,s|0,A,raised|1,A,raised|2,A,cleared|50,A,raised|51,A,cleared", "", 2, 3),
        ("t,tag,s|0,A,raised|1,A,raised|2,A,cleared|3,B,cleared|50,A,cleared", "", 2, 50),
        ("t,tag,s|0,A,Closed|1,A,Closed|2,B,Open|3,A,Closed|4,A,Open", "", 5, None),
        (
            "t,tag,s|0,ok,active|5,jam,inactive|7,ok,active|9,ok,active",
            "--held --failure s --failed-when inactive",
            1,
            2,
        ),
        (
            "t,tag|0,run|5,jam|7,pm|20,run|30,run",
            "--held --failure tag --failed-when jam --where tag!=pm",
            1,
            2,
        ),
        ("t,tag,s|0,run,0|5,jam,1|7,run,0|20,jam,1|21,run,0", "--held --where s=1", 2, 3),
        ("t,tag,s|5,B,raised|5,B,cleared|9,B,raised|9,B,cleared|1,A,raised|1,A,cleared", "", 3, 0),
    ],
)
def test_rows_are_paired_as_they_were_meant(command, tmp_path, text, options, count, hours):
    (path := tmp_path / "list.csv").write_text(text.replace("|", "\n"))
    given = "--tag tag --time t --time-unit h --json " + options
    found = json.loads(command("downtime", path, *given.split()).stdout)
    assert (found["count"], found["hours"]) == (count, hours)


def test_a_cause_that_is_left_out_still_shows_the_time_observed():
    rows = stops([("A", "x", 0, 5), ("B", "y", 40, 10), ("A", "x", 95, 5)])
    assert kingpost.measure_downtime(rows, **ROLES, where="cause=y").availability == 0.95
    assert kingpost.measure_downtime(rows, **ROLES, where="unit=A").availability == 0.9


def test_a_duration_keeps_its_own_unit():
    rows = pd.DataFrame({"cause": "a", "start_hours": [10, 500], "duration_min": [30, 60]})
    assert (
        kingpost.measure_downtime(rows, tag="cause", on="start_hours", off="duration_min").hours
        == 1.5
    )


def test_a_date_that_no_event_precedes_begins_service_whatever_its_name():
    days = pd.Timestamp("2020") + pd.to_timedelta([0, 10, 50, 60, 100], "D")
    events = pd.DataFrame({"unit": list("AABBA"), "cause": "x", "at": days})
    register = pd.DataFrame({"unit": ["A", "B"], "COD": days[[0, 2]], "checked": days[[1, 3]]})
    given = {"tag": "cause", "time": "at", "unit": "unit"}
    assert kingpost.measure_downtime(events, **given, fleet=register).observed == 150 * 24
    with pytest.raises(InputError, match="events beyond it"):
        kingpost.measure_downtime(
            events, **given, fleet=register.rename(columns={"COD": "warranty_end"})
        )


def test_failures_that_are_moments_are_counted_alike_on_any_grid():
    rng = np.random.default_rng(0)
    rows = pd.DataFrame(
        {"t": np.sort(rng.uniform(0, 900, 200)), "cause": rng.choice(list("xyz"), 200)}
    )
    table = tables.from_events(rows, tag="cause", time="t", step=2)
    result = kingpost.find_critical(table, failure="failure", time="time")
    assert (result.episode_count, result.downtime) == (200, None)


def test_stops_carried_over_into_a_years_list_do_not_make_it_look_worse():
    rng = np.random.default_rng(0)
    start = rng.uniform(-3000, 1000, 1000)
    length = np.where(rng.random(1000) < 0.1, 1000, 5) * rng.exponential(size=1000)
    rows = stops(list(zip(map(str, range(1000)), "x" * 1000, start, length, strict=True)))
    rows = rows[rows.end > 0]
    assert 0.04 < np.mean(rows.start < -100) < 0.2
    result = kingpost.measure_downtime(rows, **ROLES, until=1000)
    assert -100 < result.span[0] < 20
    assert result.growth.verdict == "no clear change"


def test_a_storm_whose_first_stops_all_last_long_is_kept_whole():
    start = np.r_[np.linspace(0, 30, 40), np.linspace(40, 100, 60)]
    end = np.where(start < 40, 45 + start, start + 2)
    rows = pd.DataFrame({"unit": range(100), "cause": "x", "start": start, "end": end})
    assert kingpost.measure_downtime(rows, **ROLES).hours == pytest.approx(40 * 45 + 60 * 2)


def test_units_with_no_events_count_as_tests_and_get_no_row():
    rows = stops([("A", "x", 10 * k, 1) for k in range(3)] + [("B", "x", 5, 1)])
    result = kingpost.measure_downtime(rows, **ROLES, fleet=1_000_000, since=0, until=100)
    assert (result.unit_count, sorted(result.units.name)) == (1_000_000, ["A", "B"])
    assert "B" not in set(result.outliers.name)


def test_a_condition_on_the_time_removes_a_stray_row_of_a_list_with_no_ends():
    times = np.random.default_rng(0).permutation(np.r_[-5000, np.arange(100) ** 1.1])
    rows = pd.DataFrame({"t": times, "cause": "x"})
    with pytest.raises(InputError, match="t>-5000"):
        kingpost.measure_downtime(rows, time="t", tag="cause")
    assert kingpost.measure_downtime(rows, time="t", tag="cause", where="t>-5000").count == 100


@pytest.mark.parametrize(("longest", "is_named"), [(9, False), (500, True)])
def test_one_event_that_outweighs_the_rest_of_its_cause_is_named(longest, is_named):
    start = np.arange(40) * 1000
    lengths = np.where(start == 7000, longest, 2)
    events = pd.DataFrame({"cause": ["belt", "seal"] * 20, "start": start, "end": start + lengths})
    found = kingpost.measure_downtime(events.assign(unit=1), **ROLES)
    assert found.causes.longest.tolist() == [longest, 2]
    assert ("Of seal's 20 events, one alone lasted 500 hours" in found.summary()) == is_named
