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


def test_minor_causes_keep_their_records_and_still_hold_the_system_down():
    major = stops([f"major {k}" for k in range(199)] * 2, hours=9)
    # Each stop of the last major cause begins and ends within one of a cause that is too minor.
    minor, within = stops([f"minor {k}" for k in range(9)], 20, 4), stops(["within"] * 9, 21, 2)
    result = find_critical(pd.concat([major, minor, within]).drop(columns="cost"), **ROLES)
    table = result.components.set_index("name")
    assert (len(result.named), len(table), table.verdict["within"]) == (199, 209, "victim")
    assert table.loc["minor 3", ["verdict", "failures", "mttr"]].tolist() == ["not tested", 1, 4]
