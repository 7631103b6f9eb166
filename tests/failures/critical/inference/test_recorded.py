"""Lists that name the cause of each stop."""

import numpy as np
import pandas as pd
import pytest

from kingpost import choose_hardening, find_critical

ROLES = {"tag": "cause", "on": "start", "off": "end"}


def stops(causes, offset=0, hours=1, cost=0):
    start = pd.Timestamp("2024") + pd.to_timedelta(50 * np.arange(len(causes)) + offset, "h")
    end = start + pd.Timedelta(hours=hours)
    return pd.DataFrame({"cause": causes, "start": start, "end": end, "cost": cost})


@pytest.mark.parametrize(
    "unknown", ["Unknown", "cause unknown", "other", "No fault found", "TBD", None]
)
def test_one_stop_is_on_record_and_an_unknown_cause_is_nothing_to_fix(unknown):
    events = stops([unknown] * 30 + ["belt"] * 9 + ["other motor"]).drop(columns="cost")
    result = find_critical(events, **ROLES)
    assert result.named == ["belt", "other motor"]
    assert "luck" not in result.summary()
    assert choose_hardening(events, **ROLES, count=1).chosen == ("belt",)


@pytest.mark.parametrize("offset", [0, 2, 9, 20])
def test_an_events_cost_is_its_own_whatever_else_is_open(offset):
    events = pd.concat([stops(["belt"] * 30, 0, 10, 100), stops(["gear"] * 30, offset, 4, 5000)])
    result = choose_hardening(events, **ROLES, cost="cost", count=1)
    assert (result.chosen, result.saving) == (("gear",), pytest.approx(30 * 5000))
    both = choose_hardening(events, **ROLES, cost="cost", hour_cost=10, count=1)
    assert both.saving == pytest.approx(30 * (5000 + 10 * np.clip(offset + 4 - 10, 0, 4)))


def test_of_many_causes_those_behind_most_downtime_are_ranked():
    trips = stops(["trip"] * 440, hours=0.02)
    # Each of these outlasts the trip that it follows, and so has far more hours of its own.
    alarms = stops([f"alarm {k}" for k in range(220)] * 2, 0.01, 9)
    events = pd.concat([trips, alarms, stops(["minor"], 20, 4)]).drop(columns="cost")
    result = find_critical(events, **ROLES)
    table = result.components.set_index("name")
    assert ("trip" in result.named, len(result.named), len(table)) == (True, 200, 222)
    assert table.loc["minor", ["verdict", "failures", "mttr"]].tolist() == ["not tested", 1, 4]
