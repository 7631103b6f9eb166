"""The public `History`, and the tables that are laid out from one."""

import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

import kingpost
from kingpost import tables
from kingpost.runtime.arrays import runs
from kingpost.runtime.errors import InputError
from tests.failures.logs import two_causes

PARTS = ["pump", "valve", "fan", "belt"]
START = pd.Timestamp("2024-01-01")


def forms(seed):
    """By name: a table for `find_critical`."""
    log = two_causes(seed, 4000).assign(time=pd.date_range(START, periods=4000, freq="h"))
    log.loc[[0, 3999], [*PARTS, "failure"]] = 0
    states = log.drop(columns="time")
    changes = states.ne(states.shift()).any(axis=1) | (log.index == 3999)
    minutes = log.set_index("time")[1000:1100].asfreq("5min", "ffill").reset_index()
    spells = [
        (name, *log.time.to_numpy()[list(own)])
        for name in states
        for own in zip(*runs(states[name].to_numpy() > 0), strict=True)
    ]
    spells = pd.DataFrame(spells, columns=["tag", "start", "end"])
    span = {"failure": "failure", "since": START, "until": START + pd.Timedelta("4000h")}
    edges = spells.melt("tag", var_name="edge", value_name="time").sort_values("time")
    return {
        "hourly": log,
        "on change": log[changes],
        "at a rate that changes": pd.concat([log[:1000], minutes, log[1100:]], ignore_index=True),
        "intervals": tables.from_events(spells, tag="tag", on="start", off="end", **span),
        "starts and ends": tables.from_events(edges, tag="tag", time="time", **span),
    }


@settings(max_examples=5, phases=[Phase.generate])
@given(st.integers(0, 999))
def test_every_form_gives_the_same_counts_hours_and_components(seed):
    found = {}
    for name, table in forms(seed).items():
        result = kingpost.find_critical(table, failure="failure", time="time")
        parts = result.components.set_index("name").loc[PARTS]
        hours = parts.failures * parts.mttr
        found[name] = (
            sorted(result.named),
            [result.episode_count, result.episodes.duration.sum(), *parts.failures, *hours],
            result.downtime,
        )
    named, amounts, share = found.pop("hourly")
    assert named == ["pump", "valve"]
    for name, own in found.items():
        assert own == (named, pytest.approx(amounts), pytest.approx(share, rel=1e-3)), name


def test_brief_outages_keep_their_length_on_a_coarse_grid():
    starts = START + pd.to_timedelta(np.arange(40) * 1447, "min")
    stops = pd.DataFrame({"cause": ["seal", "motor"] * 20, "start": starts, "minutes": [1, 7] * 20})
    log = tables.from_events(
        stops, tag="cause", on="start", off="minutes", since="2023-12-31", step="1h"
    )
    result = kingpost.find_critical(log, failure="failure", time="time")
    assert result.episodes.duration.sum() == pytest.approx(160 / 60)
    assert result.episodes.start.tolist() == starts.tolist()
    assert result.components.downtime_share.tolist() == pytest.approx([7 / 8, 1 / 8], abs=0.01)


def hours(rows, columns, **roles):
    found = kingpost.measure_downtime(
        pd.DataFrame(rows, columns=columns.split()), time="t", until=20, **roles
    )
    return {own["name"]: (own["count"], own["hours"]) for own in found.causes.to_dict("records")}


def test_status_rows_hold_and_those_that_share_a_time_keep_their_order():
    rows = [(0, "run"), (2, "jam"), (3, "jam"), (5, "idle"), (5, "run"), (9, "run"), (9, "jam")]
    roles = {"tag": "state", "held": True, "failure": "state", "failed_when": "!=run"}
    assert (
        hours(rows, "t state", **roles)
        == hours(rows[::-1], "t state", **roles)
        == {"jam": (2, 14), "idle": (1, 0)}
    )


def test_a_journal_with_acknowledgements_and_overlaps():
    rows = [
        (0, "Active"),
        (1, "Acknowledged"),
        (2, "Active"),
        (4, "Cleared"),
        (6, "Cleared"),
        (18, "Active"),
    ]
    assert hours([(*row, "fan") for row in rows], "t what alarm", tag="alarm") == {"fan": (3, 8)}
    repeats = [(0, "Cleared"), (1, "Active"), (2, "Active"), (3, "Active"), (4, "Cleared")]
    assert hours([(*row, "fan") for row in repeats], "t what alarm", tag="alarm") == {"fan": (1, 3)}


def test_one_is_a_start_unless_events_would_mostly_be_open():
    rows = [(t, int(t % 10 > 0), "fan") for t in (0, 1, 10, 11)]
    with pytest.raises(InputError, match="failed_state"):
        hours(rows, "t v alarm", tag="alarm", value="v")
    assert hours(rows, "t v alarm", tag="alarm", value="v", failed_state=0) == {"fan": (2, 2)}


def test_lists_readings_and_a_register_are_joined_on_unit_and_time():
    errors = pd.DataFrame({"t": [0, 2, 1], "unit": ["p1", "p1", "P2"], "code": "E1"})
    stops = pd.DataFrame({"unit": ["P1"], "start": [2], "end": [4], "trip": "FAIL"})
    heat = pd.DataFrame({"t": [0, 3, 0], "unit": ["p1", "p1", "p2"], "heat": [1.5, 2.5, 9.5]})
    register = pd.DataFrame({"unit": ["p2", "p1", "p3"], "model": ["y", "x", "y"]})
    table = tables.from_events(
        [errors, stops, heat, register], time="t", unit="unit", failure="trip", until=5
    )
    frame = kingpost.read_table(table).set_index("unit")
    assert frame.loc["p1"].to_dict("list") == {
        "time": [0, 1, 2, 3, 4, 5],
        "E1": [1, 0, 1, 0, 0, 0],
        "trip": [0, 0, 1, 1, 0, 0],
        "heat": [1.5, 1.5, 1.5, 2.5, 2.5, 2.5],
        "model": ["x"] * 6,
    }
    assert (frame.E1["P2"].sum(), frame.heat["P2"].max(), len(frame.loc["p3"])) == (1, 9.5, 6)


def test_tickets_add_up_to_a_curve(command, tmp_path):
    rows = ["02:00,09:00,1200", "03:30,20:00,800", "05:00,,150", "06:00,12:00,500"]
    lines = [
        ",".join(f"2031-03-01 {cell}" if ":" in cell else cell for cell in row.split(","))
        for row in rows
    ]
    (tmp_path / "tickets.csv").write_text("\n".join(["start,end,customers", *lines]))
    roles = "tickets.csv", "--performance", "customers", "--on", "start", "--off", "end"
    text = " ".join(command("metrics", *roles).stdout.split())
    assert "rose to 2,650 at 2031-03-01 06:00, from a normal 0" in text
    assert f"{1200 * 7 + 800 * 16.5 + 150 * 15 + 500 * 6:,.0f} (customers × hours)" in text
    assert (
        "2031-03-01 15:00"
        in command(
            "forecast", *roles, "--until", "2031-03-01 13:00", "--step", "1h", "--horizon", "2"
        ).stdout
    )


def test_a_unit_may_fail_at_its_last_row():
    log = pd.DataFrame({"engine": [2, 1, 1, 2, 2], "cycle": [3, 1, 2, 1, 2]})
    assert tables.fail_at_end(log, time="cycle", unit="engine")["failure"].tolist() == [
        1,
        0,
        1,
        0,
        0,
    ]


STOPS = pd.DataFrame(
    {
        "Pump": ["P1", "P2", "P1"],
        "Reason": ["seal", "motor", "motor"],
        "Down from": pd.to_datetime(["2024-01-02 08:00", "2024-01-03 00:00", "2024-02-01 10:00"]),
        "Day shift downtime": [90, 30, 60],
    }
)
COLUMNS = {"unit": "Pump", "tag": "Reason", "on": "Down from", "off": "Day shift downtime"}


def test_a_history_shows_its_parts_and_how_it_was_read():
    register = pd.DataFrame({"id": [1, 2, 3], "asset": ["P3", "P2", "P1"], "model": list("xyx")})
    history = kingpost.read_history(
        STOPS, **COLUMNS, time_unit="min", fleet=register, since="2024-01-01"
    )
    assert history.units[["unit", "model"]].to_numpy().tolist() == [
        ["P1", "x"],
        ["P2", "y"],
        ["P3", "x"],
    ]
    assert set(history.windows.start) == set(history.units.observed_from) == {START}
    assert (history.events.end - history.events.start).dt.seconds.tolist() == [5400, 3600, 1800]
    assert repr(history).startswith(
        "History of 3 units, 3 events and 0 signals, from 2024-01-01 to"
    )
    assert "lengths from 'Day shift downtime' in minutes, as given" in repr(history)
    assert "give `until`" in " ".join(history.notes)


@pytest.mark.parametrize(
    ("name", "given", "minutes", "inferred"),
    [
        ("Day shift downtime", "min", 1, None),
        ("duration_h", "min", 1, None),
        ("Day shift downtime (h)", None, 60, ("duration_unit",)),
        ("Days lost", None, 1440, ("duration_unit",)),
        ("Ausfall", "h", 60, None),
    ],
)
def test_the_unit_that_is_given_wins_over_a_name(name, given, minutes, inferred):
    stops = STOPS.rename(columns={"Day shift downtime": name})
    found = kingpost.measure_downtime(
        stops, **COLUMNS | {"off": name}, time_unit=given, until="2025-01-01"
    )
    assert (found.summed_hours, found.reading.inferred) == (3 * minutes, inferred)


def test_a_word_that_is_no_unit_is_not_taken_for_one():
    with pytest.raises(InputError, match="has no unit"):
        kingpost.read_history(STOPS, **COLUMNS)


def test_a_history_is_filtered_appended_to_and_read_again_with_other_keywords():
    january = kingpost.read_history(STOPS[:2], **COLUMNS, time_unit="min", until="2024-01-31")
    whole = january.append(STOPS[2:])
    pd.testing.assert_frame_equal(
        whole.events, kingpost.read_history(STOPS, **COLUMNS, time_unit="min").events
    )
    assert whole.where("start>=2024-01-03", "cause=motor").events.unit.tolist() == ["P1", "P2"]
    assert whole.where("Pump=P2").where("Reason=motor").events.unit.tolist() == ["P2"]
    assert kingpost.measure_downtime(whole, failure="seal").hours == 1.5
    with pytest.raises(TypeError, match="tagg"):
        kingpost.read_history(STOPS, tagg="Reason")


def test_readings_are_loaded_only_when_asked_for():
    loaded, log = [], tables.open_table(two_causes(rows=2000).assign(t=range(2000)))
    loaders = {n: (lambda n=n: loaded.append(n) or log.loaders[n]()) for n in log.columns}
    history = kingpost.read_history(replace(log, loaders=loaders), time="t", failure="failure")
    assert ("pump" in history.readings, "pump" in loaded) == (True, False)
    assert history.readings["pump"].value.tolist() == log["pump"].tolist()


@pytest.mark.parametrize("test", ["time>=2000-01-01", "line!="])
def test_a_table_that_was_laid_out_keeps_its_exact_times_through_a_filter(test):
    starts = START + pd.to_timedelta(np.arange(80) * 1447, "min")
    stops = pd.DataFrame({"cause": ["seal", "motor"] * 40, "start": starts, "minutes": [1, 3] * 40})
    log = tables.from_events(
        stops.assign(line="A"), tag="cause", on="start", off="minutes", unit="line", step="1h"
    )
    given = {"failure": "failure", "time": "time", "unit": "line"}
    for table, minutes in (
        (tables.choose_rows(log, test), 160),
        (tables.choose_rows(log, "time<2024-01-10 23:00"), 20),
    ):
        assert kingpost.find_critical(table, **given).episodes.duration.sum() == pytest.approx(
            minutes / 60
        )


def test_a_coarse_step_changes_no_share_of_inferred_causes():
    rng = np.random.default_rng(0)
    starts = START + pd.to_timedelta(np.sort(rng.choice(2400, 300, replace=False)) * 60 + 7, "min")
    alarms = pd.DataFrame(
        {"alarm": rng.choice(["pump", "fan"], 300), "start": starts, "minutes": 15}
    )
    trips = alarms[(alarms.alarm == "pump") | (rng.random(300) < 0.4)]
    both = pd.concat([alarms, trips.assign(alarm="trip")])
    given = {"tag": "alarm", "on": "start", "off": "minutes", "failure": "trip", "count": 1}
    for step in None, "4h":
        gain = kingpost.choose_hardening(both, **given, step=step).downtime_avoided
        assert gain == pytest.approx((trips.alarm == "pump").mean(), abs=0.02)


def test_tickets_give_the_same_events_by_the_command_and_in_python(command, shared):
    path = shared / "recovery/bchydro_tickets/tickets.csv.gz"
    given = {"performance": "numCustomersOut", "on": "dateOff", "off": "dateOn"}
    flags = [f"--{name}={value}" for name, value in given.items()]
    events = json.loads(command("metrics", path, *flags, "--json").stdout)["events"]
    summed = tables.from_tickets(
        tables.open_table(path), size="numCustomersOut", on="dateOff", off="dateOn"
    )
    assert len(events) > 10
    assert kingpost.measure_resilience(path, **given).to_dict()["events"] == events
    assert (
        kingpost.measure_resilience(summed, performance="numCustomersOut").to_dict()["events"]
        == events
    )
