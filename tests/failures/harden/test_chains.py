"""Parts that fail together, in plants where it is known what hardening one of them buys."""

import numpy as np
import pandas as pd
import pytest

from kingpost import choose_hardening

ROWS = 12_000


def spells(starts, length=6, delay=0):
    return np.convolve(starts, np.r_[np.zeros(delay), np.ones(length)])[:ROWS] > 0


def plant(kind, seed=0):
    """Parts a and b are behind about two thirds of the downtime, and a valve is behind the rest."""
    rng = np.random.default_rng(seed)
    shocks, valve = rng.random(ROWS) < 0.006, spells(rng.random(ROWS) < 0.003)
    own_a, own_b = (spells(rng.random(ROWS) < 0.001) for _ in "ab")
    both, later = spells(shocks), spells(shocks, 5, 1)
    a, b, down = {
        "one supply": (both, both, both),
        "one supply, and harmless faults": (both | own_a, both | own_b, both),
        "only b matters": (both | own_a, both | own_b, both | own_b),
        "a knocks out b": (both, later, later),
    }[kind]
    return pd.DataFrame({"a": a, "b": b, "valve": valve, "down": down | valve}) * 1


def harden(log, **options):
    return choose_hardening(log, failure="down", **options)


@pytest.mark.parametrize("kind", ["one supply", "one supply, and harmless faults"])
def test_what_pays_either_way_is_preferred_to_one_of_a_group(kind):
    log = plant(kind)
    result = harden(log, count=1)
    assert (result.chosen, result.assumes_chain) == (("valve",), False)
    assert result.downtime_avoided_low < log.valve.sum() / log.down.sum() < 0.45
    assert "a and b fail together" in result.summary()


def test_a_group_with_no_order_is_credited_only_as_a_whole():
    log = plant("one supply")
    assert set(harden(log, count=2).chosen) == {"a", "b"}
    short = harden(log, costs={"a": 1, "b": 1}, budget=1)
    assert (short.chosen, short.downtime_avoided) == ((), 0)
    assert "common cause" in short.summary()


def test_the_user_may_say_that_a_group_is_one_component():
    result = harden(plant("one supply"), count=1, components={"a": "drive", "b": "drive"})
    assert result.chosen == ("drive",)


@pytest.mark.parametrize(
    ("kind", "link", "other"), [("a knocks out b", "a", "b"), ("only b matters", "b", "a")]
)
def test_the_order_of_failure_and_failures_alone_show_which_member_pays(kind, link, other):
    result = harden(plant(kind), costs={link: 2, other: 1, "valve": 2}, budget=2)
    assert result.chosen == (link,)
    assert result.downtime_avoided > 0.5
    assert result.alternatives.empty


def test_stops_that_are_always_listed_together_must_both_be_hardened():
    days = pd.date_range("2024-01-01", periods=60, freq="3D")
    start = days.append([days, days[:30] + pd.Timedelta("1D")])
    causes = ["pump"] * 60 + ["fan"] * 60 + ["belt"] * 30
    events = pd.DataFrame({"cause": causes, "start": start, "end": start + pd.Timedelta("4h")})
    one, two = (
        choose_hardening(events, tag="cause", on="start", off="end", count=k) for k in (1, 2)
    )
    assert (one.chosen, set(two.chosen)) == (("belt",), {"pump", "fan"})


@pytest.mark.parametrize("seed", range(3))
def test_a_common_cause_among_many_parts_with_faults_of_their_own_shows_no_order(seed):
    rng = np.random.default_rng(seed)
    shocks, valve = rng.random(ROWS) < 0.006, spells(rng.random(ROWS) < 0.003)
    parts = {
        f"p{k}": spells(shocks | (rng.random(ROWS) < 0.0005 * (k + 1)), rng.integers(5, 8))
        for k in range(5)
    }
    log = pd.DataFrame(parts).assign(valve=valve, down=spells(shocks) | valve) * 1
    assert harden(log, count=1).chosen == ("valve",)
