"""Lists whose own events are the stops, against a count minute by minute."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from kingpost import choose_hardening, find_critical, tables

DAYS = 30
ROLES = {"failure": "failure", "time": "time", "unit": "line"}


def stops(seed):
    """Stops of two lines that overlap and touch. Those of one cause have no length."""
    rng = np.random.default_rng(seed)
    cause = rng.choice(list("abcd"), 400)
    start = rng.integers(0, DAYS * 140, 400) * 10
    length = 10 * rng.integers(1, 12, 400) * (cause != "d")
    return pd.DataFrame(
        {"line": rng.integers(2, size=400), "cause": cause, "start": start, "end": start + length}
    )


def minutes(events):
    return len({(row.line, m) for row in events.itertuples() for m in range(row.start, row.end)})


def laid_out(events, step):
    dated = events.assign(
        **{
            own: pd.Timestamp("2024") + pd.to_timedelta(events[own], "min")
            for own in ("start", "end")
        }
    )
    return tables.from_events(dated, tag="cause", on="start", off="end", unit="line", step=step)


@settings(max_examples=6, deadline=None, derandomize=True)
@given(st.integers(0, 1000), st.sampled_from(["10min", "1h", "3h"]))
def test_shares_and_gains_are_exact_at_any_step(seed, step):
    events = stops(seed)
    table = find_critical(laid_out(events, step), **ROLES).components.set_index("name")
    shares = {own: minutes(events[events.cause == own]) / minutes(events) for own in "abc"}
    assert table.downtime_share[list(shares)].to_dict() == pytest.approx(shares)
    result = choose_hardening(laid_out(events, step), **ROLES, count=2)
    left = minutes(events[~events.cause.isin(result.chosen)])
    assert result.resilience.set_index("metric").after["loss"] == pytest.approx(left / 60)


def test_halved_repairs_save_about_what_halved_stops_would():
    events = stops(0)
    result = choose_hardening(laid_out(events, "1h"), **ROLES, count=1, shorter_repairs=50)
    halved = events.assign(
        end=events.end.mask(events.cause.isin(result.chosen), (events.start + events.end) // 2)
    )
    assert result.downtime_avoided == pytest.approx(
        1 - minutes(halved) / minutes(events), abs=0.025
    )


def test_one_long_stop_is_critical_by_the_record():
    events = stops(0)
    events.loc[400] = 0, "flood", 5000, 9000
    assert "flood" in find_critical(laid_out(events, "1h"), **ROLES).named
