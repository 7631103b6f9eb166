"""Lists of events as people keep them."""

import numpy as np
import pandas as pd
import pytest

import kingpost
from kingpost.runtime.errors import InputError
from tests.failures.logs import two_causes

LIST = {"on": "start", "off": "end", "unit": "unit", "time_unit": "h"}


def account(rows, columns="unit cause start end", **keywords):
    table = pd.DataFrame(rows, columns=columns.split())
    return kingpost.measure_downtime(table, **LIST | {"tag": "cause"} | keywords)


def test_a_cause_is_named_by_whichever_columns_are_filled():
    rows = [
        ("seal", None, None),
        ("other", None, "no"),
        (None, "other", None),
        (None, None, "x"),
        (None, None, None),
    ]
    rows = [("A", *cells, 10 * k, 10 * k + 5 - k) for k, cells in enumerate(rows)]
    found = account(rows, "unit mech elec weather start end", tag=["mech", "elec,weather"])
    assert found.causes.name.tolist() == [
        "seal",
        "mech / other",
        "elec / other",
        "weather",
        "(blank)",
    ]
    assert found.categories.set_index("name").hours.to_dict() == {
        "mech": 9,
        "elec": 3,
        "weather": 2,
        "(blank)": 1,
    }


def test_a_list_needs_no_causes_but_a_log_needs_its_label():
    assert kingpost.measure_downtime(pd.DataFrame({"t": [1, 2, 9, 30]}), time="t").count == 4
    log = two_causes(rows=2000).assign(t=range(2000))
    with pytest.raises(InputError, match="steady rate"):
        kingpost.measure_downtime(log, time="t")
    assert kingpost.measure_downtime(log, time="t", shape="events").count == 2000
    assert kingpost.measure_downtime(log, time="t", failure="failure").hours == log.failure.sum()


@pytest.mark.parametrize("end", ["2024-01-02 00:00", "2024-01-01 23:59", "2024-01-01 23:59:59"])
def test_a_stop_that_was_cut_at_midnight_is_one(end):
    rows = [
        ("A", "gear", "2024-01-01 20:00", end, 5),
        ("A", "gear", "2024-01-02 00:00", "2024-01-02 06:00", 7),
    ]
    rows += [("A", "belt", "2024-01-02 06:00", "2024-01-02 07:00", 1)]
    found = account(rows, "unit cause start end cost", cost="cost")
    assert found.causes[["count", "mttr", "cost"]].to_numpy().tolist() == [[1, 10, 12], [1, 1, 1]]


def test_a_unit_is_observed_only_during_its_listed_spells():
    spells = [("up", 0, 8), ("down", 8, 10), ("up", 10, 20)]
    rows = [
        (unit, state, at + a, at + b)
        for unit, at in (("A", 0), ("A", 50), ("B", 80))
        for state, a, b in spells
    ]
    found = account(rows, failure="cause", failed_when="down")
    assert (found.observed, found.availability) == (60, 0.9)
    warned = [row for row in rows if row[3] - row[2] < 10]
    assert account(warned, failure="cause", failed_when="down").observed == 180


def test_planned_events_are_time_that_is_not_observed():
    rows = [
        ("A", "service", 0, 20, "yes"),
        ("A", "seal", 15, 30, "no"),
        ("A", "seal", 90, 100, "no"),
    ]
    found = account(rows, "unit cause start end planned", planned="planned")
    assert (found.count, found.hours, found.observed) == (2, 20, 80)


def test_a_registers_key_is_found_or_asked_for_and_scrapped_units_count():
    rows = [(unit, "x", unit, unit + 1) for unit in (11, 12, 13)]
    register = pd.DataFrame({"row": [1, 2, 3], "asset": [12, 11, 14]})
    assert sorted(account(rows, fleet=register).units.name) == ["11", "12", "13", "14"]
    with pytest.raises(InputError, match="fleet_key"):
        account(rows, fleet=register.assign(row=[11, 12, 15]))
    with pytest.raises(InputError, match="lacks the units"):
        account(rows, fleet=register[:1])
    assert account(rows, fleet=register[:1], fleet_key="asset").unit_count == 3


def test_nine_years_at_los_alamos(shared):
    columns = "Facilities", "Hardware", "Human Error", "Network", "Undetermined", "Software"
    found = kingpost.measure_downtime(
        shared / "critical/lanl/failures.csv.gz",
        unit="System,nodenum",
        tag=columns,
        on="Prob Started",
        off="Prob Fixed",
    )
    system = found.units[found.units.name.str.startswith("20 / ")]
    figures = (
        found.hours,
        found.summed_hours,
        *found.categories.summed_hours[:3],
        system.hours.sum(),
    )
    assert np.round(figures).tolist() == [138_010, 139_426, 82_163, 31_112, 19_506, 8503]
    assert system.outages.sum() == 2461
