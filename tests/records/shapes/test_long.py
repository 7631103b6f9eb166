import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from kingpost import explain_incident, read_history
from kingpost.runtime.errors import InputError
from kingpost.tables import from_intervals, from_records, read_table

START = pd.Timestamp("2024-01-01")


def minutes(counts):
    return START + pd.to_timedelta(counts, unit="min")


def widen(rows, **options):
    frame = pd.DataFrame(rows, columns=["time", "tag", "value"])
    frame["time"] = minutes(frame.time)
    return read_table(from_records(frame, time="time", tag="tag", value="value", **options))


def test_a_wide_log_survives_the_long_form():
    rng = np.random.default_rng(0)
    wide = pd.DataFrame(
        {
            "time": np.tile(minutes(np.arange(30) * 7 + 3), 2),
            "line": np.repeat(["A", "B"], 30),
            "heat": rng.normal(size=60),
            "pump": rng.integers(2, size=60),
            "valve": rng.choice(["OK", "FAIL"], 60),
        }
    )
    long = wide.melt(["time", "line"]).sample(frac=1, random_state=0).astype({"value": str})
    table = from_records(long, time="time", tag="variable", value="value", unit="line")
    pd.testing.assert_frame_equal(read_table(table), wide, check_dtype=False)


def test_a_short_event_shows_in_the_next_row_and_nothing_before_the_first_record():
    rows = [(0, "a", 0), (12, "a", 1), (13, "a", 0), (15, "b", 2.5), (30, "b", 3.5)]
    frame = widen(rows, step="10min")
    assert (list(frame.a), list(frame.b.fillna(-1))) == ([0, 0, 1, 0], [-1, -1, 2.5, 3.5])


@given(st.dictionaries(st.integers(1, 99), st.integers(0, 2)), st.integers(1, 9))
def test_later_records_change_no_earlier_row(changes, cut):
    rows = [(0, "a", 0), *((minute, "a", state) for minute, state in changes.items())]
    whole = widen([*rows, (100, "a", 0)], step="10min")
    early = widen([*(row for row in rows if row[0] <= 10 * cut), (100, "a", 1)], step="10min")
    assert list(whole.a[: cut + 1]) == list(early.a[: cut + 1])


def test_alarm_intervals():
    alarms = pd.DataFrame(
        {
            "code": [7, 7, 8, 9],
            "on": minutes([0, 32, 5, 40]),
            "off": minutes([20, 32, 25, None]),
            "kind": ["ok", "ok", "fault_pitch", "ok"],
        }
    )
    columns = {"tag": "code", "on": "on", "off": "off"}
    table = from_intervals(alarms, **columns, step="10min", failure="kind", failed_when="fault*")
    assert read_table(table).drop(columns="time").to_dict("list") == {
        "7": [1, 1, 0, 0, 1],
        "8": [0, 1, 1, 0, 0],
        "9": [0, 0, 0, 0, 1],
        "kind": [0, 1, 1, 0, 0],
    }
    for step, message in (("1us", "the limit"), ("10", "like 30s"), ("0s", "like 30s")):
        with pytest.raises(InputError, match=message):
            from_intervals(alarms, **columns, step=step)
    with pytest.raises(InputError, match="ends before it starts"):
        from_intervals(alarms.assign(off=START), **columns)


def hosts(offset):
    """Two metrics of three hosts, each polled `offset` seconds after the last. db's cpu rises."""
    rng, rows = np.random.default_rng(0), np.arange(200)
    parts = [
        pd.DataFrame({"time": minutes(rows) + pd.Timedelta(seconds=k * offset), "host": host})
        .assign(cpu=rng.normal(50, 2, 200) + 30 * (rows >= 180) * (host == "db"))
        .assign(latency=rng.normal(50, 2, 200))
        for k, host in enumerate(["api", "db", "web"])
    ]
    return pd.concat(parts, ignore_index=True)


@pytest.mark.parametrize(
    ("offset", "keywords"),
    [
        (0, {}),
        (7, {"unit": "host"}),
        (0, {"tag": "host,metric", "value": "value"}),
        (0, {"tag": "metric", "value": "value"}),
        (7, {"tag": "metric", "value": "value"}),
    ],
)
def test_the_series_of_several_hosts_stay_apart(offset, keywords):
    log = hosts(offset)
    log = log.melt(["time", "host"], var_name="metric") if "tag" in keywords else log
    found = explain_incident(log, time="time", at=minutes(183), **keywords)
    assert (found.unusual, found.suspects.name[0]) == (True, "db / cpu")


def test_other_analyses_ask_what_such_a_column_is():
    log, given = (
        hosts(7).melt(["time", "host"]),
        {"time": "time", "tag": "variable", "value": "value"},
    )
    with pytest.raises(InputError, match="several series, by 'host'"):
        read_history(log, **given)
    assert len(read_history(log, **given, ignore="host").units) == 1


@pytest.mark.parametrize("step", [None, "1h", "30min"])
def test_a_grid_ends_at_the_last_sample(step):
    times = pd.date_range("2024-01-01", periods=20, freq="h")
    log = pd.DataFrame({"time": times, "tag": "heat", "value": range(20)})
    table = from_records(log, time="time", tag="tag", value="value", step=step)
    assert table.loaders["time"]().iloc[-1] == times[-1]
