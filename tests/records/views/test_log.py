import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from kingpost.failures.critical.api import find_critical
from kingpost.records.columns.labels import failed_state
from kingpost.records.views.log import as_log
from kingpost.runtime.errors import InputError
from kingpost.tables import add_labels, choose_rows, open_table

ROWS = 200
HOURS = pd.date_range("2024-01-01", periods=ROWS, freq="h")


@pytest.fixture(scope="module")
def plant():
    rng = np.random.default_rng(0)
    return pd.DataFrame(
        {
            "time": HOURS,
            "pump": rng.integers(2, size=ROWS),
            "valve": rng.choice(["OK", "FAIL"], ROWS),
            "heat": rng.normal(size=ROWS),
            "down": (rng.random(ROWS) < 0.2).astype(int),
        }
    )


def labelled(cells, name="state", **options):
    frame = pd.DataFrame({name: cells, "pump": np.arange(len(cells)) % 2})
    log = as_log(frame, failure=name, **options)
    return [
        int(down) if usable else None for down, usable in zip(log.outcome, log.usable, strict=True)
    ]


def by_name(log):
    return {
        n.lower().strip(): c.tolist()
        for n, c in zip(log.signals.names, log.signals.codes, strict=True)
    }


@given(seed=st.integers(0, 999), polars=st.booleans())
def test_the_order_of_rows_and_columns_and_the_case_of_names_change_nothing(plant, seed, polars):
    mixed = plant.sample(frac=1, random_state=seed).sample(frac=1, axis=1, random_state=seed)
    mixed = mixed.rename(columns=lambda name: f" {name.upper()} ")
    got = as_log(pl.from_pandas(mixed) if polars else mixed, failure="down", time="time")
    assert by_name(got) == by_name(as_log(plant, failure="down", time="time"))
    assert (list(got.outcome), list(got.times)) == (list(plant.down), list(HOURS))


@settings(max_examples=3)
@given(seed=st.integers(0, 999))
def test_shuffling_and_renaming_change_no_verdict_on_a_clear_case(seed):
    frame = pd.DataFrame(np.random.default_rng(0).random((600, 6)) < 0.06, columns=[*"abcdef"])
    frame = frame.assign(down=frame.a | frame.d, time=range(600))
    names = dict(zip("abcdef", np.random.default_rng(seed).permutation([*"uvwxyz"]), strict=True))
    mixed = frame.sample(frac=1, random_state=seed).sample(frac=1, axis=1, random_state=seed)
    found = find_critical(mixed.rename(columns=names), failure="down", time="time").to_dict()
    assert {c["name"] for c in found["components"] if c["critical"]} == {names["a"], names["d"]}


@pytest.mark.parametrize(
    ("cells", "failed_when"),
    [
        ([0, 1, 0, None], None),
        ([False, True, False, None], None),
        (["FALSE", "true", "False", ""], None),
        (["0.0", "1,0", "0", "NA"], None),
        (["OK", "FAIL", "ok.", "-"], None),
        (["up", "Down", "UP", None], None),
        (["no", "yes", "no", None], None),
        (["on", "off", "on", None], "OFF"),
        ([1, 0, 1, None], "0"),
        ([True, False, True, None], "false"),
        ([0, 3, -999, None], "2,3"),
        ([0.1, 0.9, 0.5, None], "> 0.5"),
        (["run", "fault_pt", "idle", None], "fault*"),
        (["OK", "jam", "OK", "NA"], "!=OK"),
        (["1", "9", "2", "Bad"], ">5"),
    ],
)
def test_labels_as_people_write_them(cells, failed_when):
    assert labelled(cells, failed_when=failed_when) == [0, 1, 0, None]


def test_a_label_that_is_blank_unless_it_fails():
    assert labelled([None, "x", None], failed_when="x") == [0, 1, 0]
    assert labelled([None, 1, None]) == labelled(["", "FAIL", ""]) == [0, 1, 0]


@pytest.mark.parametrize(
    ("cells", "name"),
    [
        *(([1, -999, 1], "flag"), ([0, 1, 2], "state"), (["A", "B", "A"], "state")),
        *((["on", "off", "on"], "state"), ([0, 0, 1], "system_up"), ([1, None, 1], "down")),
        ([0, 0, 0], "down"),
    ],
)
def test_an_unclear_label_is_refused(cells, name):
    with pytest.raises(InputError, match="failed_when"):
        labelled(cells, name)


@pytest.mark.parametrize("failed_when", ["!=0", ">0"])
def test_a_code_for_no_reading_is_asked_about_and_then_left_out(failed_when):
    frame = pd.DataFrame({"code": ["0", "2", "-999.0", "0"], "pump": [0, 1, 1, 0]})
    with pytest.raises(InputError, match="missing=-999"):
        as_log(frame, failure="code", failed_when=failed_when)
    log = as_log(open_table(frame, missing=[-999]), failure="code", failed_when=failed_when)
    assert (list(log.outcome), list(log.usable)) == ([0, 1, 0, 0], [1, 1, 0, 1])


def test_the_failed_state_of_a_signal(plant):
    log = as_log(plant, failure="down")
    assert failed_state(log.signals.bins[log.signals.names.index("valve")].values) == "FAIL"
    cases = [["up", "down"], ["OK", "jammed"], ["yes", "no"], ["open", "shut"], ["trip", "fault"]]
    assert list(map(failed_state, cases)) == ["down", "jammed", None, None, None]


def test_what_is_set_aside_and_what_is_a_signal(plant):
    count, rng = np.arange(ROWS), np.random.default_rng(1)
    aside = {
        "constant": (5, "constant"),
        "one level": ("A", "constant"),
        "nothing": (np.nan, "empty"),
        "n": (count + 1000, "row number"),
        "elapsed": (count / 4, "row number"),
        "thinned": (count + count // 50, "row number"),
        "shuffled": (rng.permutation(ROWS), "row number"),
        "batch": ([f"B{i}" for i in count], "identifier"),
        "order_id": (rng.choice(10**6, ROWS, replace=False), "identifier"),
        "logged": (HOURS.strftime("%d/%m/%Y"), "dates or times"),
    }
    signals = {
        "wear": count % 70,
        "drift": count / 50 + rng.normal(0, 0.01, ROWS),
        "fouling": np.cumsum(rng.random(ROWS)),
        "rare": count == 7,
    }
    frame = plant.assign(**{name: cells for name, (cells, _) in aside.items()}, **signals)
    log = as_log(frame, failure="down", time="time")
    assert log.set_aside == {name: why for name, (_, why) in aside.items()}
    assert log.signals.names == ("pump", "valve", "heat", *signals)


def test_an_unnamed_date_column_orders_the_rows_and_is_no_signal(plant):
    for frame in (plant[::-1], plant[::-1].set_index("time")):
        log = as_log(frame, failure="down")
        assert (list(log.outcome), list(log.set_aside)) == (list(plant.down), ["time"])


def test_codes_become_categories_and_spellings_one_state(plant):
    frame = plant.assign(code=np.arange(ROWS) % 3 * 10, valve=["ok", *plant.valve[1:]])
    bins = as_log(open_table(frame, categorical=["CODE"]), failure="down").signals.bins
    assert (list(bins[1].values), list(bins[3].values)) == (["FAIL", "OK"], ["0", "10", "20"])
    assert not bins[3].ordered


def test_units_are_kept_apart(plant):
    both = pd.concat([plant.assign(line=21), plant.assign(line=22, down=1 - plant.down)])
    both = both.sort_values("time").assign(cycle=np.arange(2 * ROWS) // 2)
    outages = pd.DataFrame({"Line": [22], "from": [HOURS[3]], "to": [HOURS[5]]})
    log = as_log(both, failure="down", time="time", unit="line", planned=outages)
    assert (log.unit_names, log.set_aside) == (("21", "22"), {"cycle": "row number"})
    assert (log.outcome == np.r_[plant.down, 1 - plant.down])[log.usable].all()
    assert list(np.flatnonzero(~log.usable)) == [ROWS + 3, ROWS + 4, ROWS + 5]
    with pytest.raises(InputError, match=r"same time.*unit"):
        as_log(both, failure="down", time="time")


def test_planned_outages_by_a_column_or_by_whole_days(plant):
    flagged = plant.assign(works=np.where(HOURS.day == 2, "yes", None))
    days = pd.DataFrame({"start": ["2024-01-02"], "end": ["2024-01-02"]})
    for frame, planned in ((flagged, "works"), (plant, days)):
        log = as_log(frame, failure="down", time="time", planned=planned)
        assert list(log.usable) == list(HOURS.day != 2)
        assert log.signals.names == ("pump", "valve", "heat")


def test_rows_for_one_time(plant):
    assert len(as_log(pd.concat([plant, plant[:3]]), failure="down", time="time").outcome) == ROWS
    clash = pd.concat([plant, plant[:1].assign(down=1 - plant.down[0])], ignore_index=True)
    with pytest.raises(InputError, match=r"row 0 and .*row 200 .*duplicates"):
        as_log(clash, failure="down", time="time")
    for choice, row in (("first", 0), ("last", ROWS)):
        log = as_log(open_table(clash, duplicates=choice), failure="down", time="time")
        assert log.outcome[0] == clash.down[row]


def test_labels_from_a_second_table(plant):
    def failures(labels, time="time"):
        table = add_labels(plant.drop(columns="down"), labels, time=time)
        return list(np.flatnonzero(as_log(table, failure="failure", time=time).outcome))

    wanted = list(np.flatnonzero(plant.down))
    assert failures(plant[["down"]]) == failures(plant[["time", "down"]][::-1]) == wanted
    starts = ["2024-01-01 02:00", "2024-01-01 06:10", "2024-01-09 06:00", "2023-01-01 00:00"]
    ends = ["2024-01-01 03:00", "2024-01-01 06:20", None, "2023-01-02 00:00"]
    assert failures(pd.DataFrame({"end": ends, "start": starts})) == [2, 7, 198, 199]
    assert failures(pd.DataFrame({"start": [2], "end": [3]}), time=None) == [1, 2]
    with pytest.raises(InputError, match="199 labels for the 200 rows"):
        failures(plant[["down"]][1:])


def test_choosing_rows(plant):
    assert len(choose_rows(plant, "time >= 2024-01-09")) == 8
    assert len(choose_rows(plant, "Valve=ok")) == (plant.valve == "OK").sum()
    with pytest.raises(InputError, match="holds 'FAIL' and 'OK'"):
        choose_rows(plant, "valve=shut")


def test_the_checksum_sees_a_change_that_the_bins_do_not(plant):
    nudged = plant.assign(heat=plant.heat + 1e-9)
    assert as_log(plant, failure="down").checksum != as_log(nudged, failure="down").checksum


def test_a_partitions_day_does_not_hide_the_time():
    time = pd.date_range("2024", periods=96, freq="h")
    frame = pd.DataFrame({"day": time.date, "at": time, "x": range(96), "y": np.arange(96) % 5})
    assert as_log(frame.assign(down=frame.y == 0), failure="down").reading.time == "at"
