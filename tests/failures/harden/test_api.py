from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from kingpost.failures.harden.api import choose_hardening
from kingpost.failures.harden.knapsack import best_within
from kingpost.recovery.metrics.api import measure_resilience
from kingpost.runtime.errors import InputError
from kingpost.simulate.parts import up_and_down
from kingpost.simulate.plants import simulate_plant

SIZE = {"components": 36}


def harden(name, **options):
    return choose_hardening(
        simulate_plant(name, **SIZE).data, failure="failure", time="time", **options
    )


def rerun(name, seeds=(0,), **factors):
    """The share of downtime that an intervention in the simulator avoids."""
    before, after = (
        sum(simulate_plant(name, seed=seed, **SIZE, **care).data.failure.sum() for seed in seeds)
        for care in ({}, factors)
    )
    return 1 - after / before


@given(st.integers(0, 2**32))
def test_the_optimiser_matches_brute_force(seed):
    rng = np.random.default_rng(seed)
    costs = dict(enumerate(rng.integers(5, size=6).tolist()))
    worth = {
        frozenset(
            frozenset(rng.choice(7, rng.integers(1, 3)).tolist()) for _ in range(rng.integers(1, 3))
        ): rng.random()
        for _ in range(8)
    }

    def gain(chosen):
        return sum(
            value for remedy, value in worth.items() if all(one & set(chosen) for one in remedy)
        )

    affordable = [
        s for k in range(7) for s in combinations(costs, k) if sum(map(costs.get, s)) <= 5
    ]
    chosen = best_within(5, worth, costs).components
    assert tuple(chosen) in affordable
    assert gain(chosen) == pytest.approx(max(map(gain, affordable)), abs=1e-4)
    assert all(gain(set(chosen) - {c}) < gain(chosen) for c in chosen)


@pytest.mark.parametrize("name", ["logic", "storms", "standby", "victims"])
def test_the_promise_is_what_a_rerun_gives(name):
    result = harden(name, count=2)
    truth = rerun(name, failure_factors=dict.fromkeys(result.chosen, 0))
    assert truth - 0.1 < result.downtime_avoided < truth + 0.02
    assert result.downtime_avoided_low < result.downtime_avoided <= result.downtime_avoided_high


def test_one_member_of_each_cascade_is_enough_and_the_others_are_as_good():
    result = harden("victims", count=3)
    assert sorted(name[:2] for name in result.chosen) == ["C1", "C2"]
    members = {*result.chosen}.union(*result.alternatives.options)
    assert members == set(simulate_plant("victims", **SIZE).truth["critical"])


@pytest.mark.parametrize("name", ["logic", "paper"])
@pytest.mark.parametrize(
    ("option", "factor"),
    [("fewer_failures", "failure_factors"), ("shorter_repairs", "repair_factors")],
)
def test_partial_actions(name, option, factor):
    result = harden(name, count=2, **{option: 50})
    truth = rerun(name, range(6), **{factor: dict.fromkeys(result.chosen, 0.5)})
    assert result.downtime_avoided == pytest.approx(truth, abs=0.1)


def test_a_budget_buys_the_cheaper_half_of_a_redundant_pair():
    costs = {"C1": 9, "c6": 1, "C2": 1, "C7": 5, "C20": 0.1}
    result = harden("standby", costs=costs, budget=8)
    assert (set(result.chosen), result.cost) == ({"C6", "C2"}, 2)
    assert any("C3" in note and "no cost" in note for note in result.notes)


def test_before_and_after_are_the_metrics_of_the_reruns():
    result = harden("logic", count=2)
    table = result.resilience.set_index("metric")
    for column, factors in (("before", {}), ("after", dict.fromkeys(result.chosen, 0))):
        log = simulate_plant("logic", **SIZE, failure_factors=factors).data
        events = measure_resilience(
            log[["time"]].assign(up=1 - log.failure),
            performance="up",
            time="time",
            baseline=1,
            held=True,
        ).events
        assert table[column].events == pytest.approx(len(events), abs=1)
        assert table[column].loss == pytest.approx(events.loss.sum(), rel=0.03)
        assert table[column].mean_time_to_recover == pytest.approx(events.duration.mean(), rel=0.05)


def test_nothing_is_recommended_for_an_unrelated_label():
    result = harden("unlinked", count=2)
    assert (result.chosen, result.downtime_avoided) == ((), 0)
    assert "nothing" in repr(result)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "either `count`"),
        ({"count": 0}, "at least 1"),
        ({"costs": {"C1": -1}, "budget": 1}, "cost of 'C1'"),
        ({"costs": {"C111": 1}, "budget": 1}, "Did you mean"),
        ({"count": 1, "fewer_failures": 0.5}, "percentage"),
    ],
)
def test_a_fault_in_the_request_is_named(options, message):
    with pytest.raises(InputError, match=message):
        harden("logic", **options)


def pulses(rng, chance, length=1, rows=10_000):
    return np.convolve(rng.random(rows) < chance, np.ones(length))[:rows] > 0


def plan(down, **columns):
    options = {
        key: columns.pop(key)
        for key in ("count", "costs", "budget", "shorter_repairs")
        if key in columns
    }
    return choose_hardening(pd.DataFrame(columns).assign(down=down) * 1, failure="down", **options)


def test_a_lamp_that_often_lights_with_the_cause_buys_nothing():
    rng = np.random.default_rng(0)
    trips, valve = pulses(rng, 0.008), pulses(rng, 0.003, 6)
    pump, lamp = (
        np.convolve(starts, np.ones(6))[:10_000] > 0
        for starts in (trips, (trips & pulses(rng, 0.7)) | pulses(rng, 0.008))
    )
    costs = {"lamp": 1, "pump": 10, "valve": 10}
    assert plan(pump | valve, lamp=lamp, pump=pump, valve=valve, costs=costs, budget=10).chosen == (
        "pump",
    )


def test_a_component_gets_no_credit_for_outages_that_it_did_not_start():
    rng = np.random.default_rng(0)
    pump, unlogged = pulses(rng, 0.004, 20), pulses(rng, 0.004, 20)
    down = pump | unlogged
    result = plan(down, pump=pump | (down & np.roll(down, 2)), count=1)
    assert result.downtime_avoided == pytest.approx(1 - unlogged.sum() / down.sum(), abs=0.1)


def test_a_blip_does_not_take_over_a_long_outage():
    rng = np.random.default_rng(0)
    trip, blip = pulses(rng, 0.003), pulses(rng, 0.02)
    long = np.convolve(trip, np.ones(40))[:10_000] > 0
    result = plan(long | blip, trip=trip, blip=blip, costs={"blip": 1}, budget=1)
    assert result.downtime_avoided == pytest.approx(1 - long.sum() / (long | blip).sum(), abs=0.03)


def test_two_in_series_that_often_fail_together_must_both_be_hardened():
    rng = np.random.default_rng(0)
    common = pulses(rng, 0.006, 6)
    a, b, c = common | pulses(rng, 0.001, 6), common | pulses(rng, 0.001, 6), pulses(rng, 0.003, 6)
    assert plan(a | b | c, a=a, b=b, c=c, count=1).chosen == ("c",)
    assert set(plan(a | b | c, a=a, b=b, c=c, count=2).chosen) == {"a", "b"}


def test_quicker_repairs_help_only_if_the_system_waits_for_them():
    rng = np.random.default_rng(0)
    a, b = up_and_down(10_000, 0.004, 12, rng), up_and_down(10_000, 0.004, 12, rng)
    tripped = (
        np.convolve(np.diff(a * 1, prepend=0) + np.diff(b * 1, prepend=0) > 0, np.ones(6))[:10_000]
        > 0
    )
    assert plan(tripped, a=a, b=b, count=1, shorter_repairs=50).chosen == ()
    restarting = np.convolve(a | b, np.ones(8))[:10_000] > 0
    events = plan(restarting, a=a, b=b, count=1, shorter_repairs=50).resilience.iloc[0]
    assert events.after == pytest.approx(events.before, abs=2)


def test_a_budget_is_never_exceeded_by_a_hair():
    worth = {frozenset([frozenset([c])]): 0.3 for c in range(3)}
    assert best_within(50, worth, {0: 1e9, 1: 100}) == ((), 0)
    assert len(best_within(99_999.99, worth, dict.fromkeys(range(3), 50_000)).components) == 1


def tangle(components, remedies, seed):
    rng = np.random.default_rng(seed)

    def options():
        return frozenset(rng.choice(components, rng.integers(1, 3), replace=False).tolist())

    worth = {
        frozenset(options() for _ in range(rng.integers(1, 4))): rng.random() / remedies
        for _ in range(remedies)
    }
    return worth, dict(enumerate(rng.uniform(1, 3, components)))


def worth_of(chosen, worth):
    return sum(own for remedy, own in worth.items() if all(one & set(chosen) for one in remedy))


def test_a_search_without_the_solver_comes_close_and_owns_up_to_its_gap():
    shares = []
    for worth, costs in (tangle(16, 60, seed) for seed in range(8)):
        best, searched = (best_within(10, worth, costs, seconds) for seconds in (10, 0))
        most, found = (worth_of(own.components, worth) for own in (best, searched))
        assert best.gap == 0
        assert sum(costs[c] for c in searched.components) <= 10
        assert found + searched.gap >= most
        shares.append(found / most)
    assert np.mean(shares) >= 0.9


def test_a_solver_that_is_stopped_short_does_not_claim_the_best():
    worth, costs = tangle(70, 1500, 0)
    stopped, searched = (best_within(30, worth, costs, seconds) for seconds in (0.01, 0))
    assert stopped.gap > 0
    assert worth_of(stopped.components, worth) >= worth_of(searched.components, worth)
