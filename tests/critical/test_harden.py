from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from kingpost import InputError, choose_hardening, measure_resilience, simulate_plant
from kingpost.critical.knapsack import best_within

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
    chosen = best_within(5, worth, costs)
    assert tuple(chosen) in affordable
    assert gain(chosen) == pytest.approx(max(map(gain, affordable)), abs=1e-4)
    assert all(gain(set(chosen) - {c}) < gain(chosen) for c in chosen)


@pytest.mark.parametrize("name", ["logic", "storms", "standby", "victims"])
def test_the_promise_is_what_a_rerun_gives(name):
    result = harden(name, count=2)
    truth = rerun(name, failure_factors=dict.fromkeys(result.chosen, 0))
    assert result.downtime_avoided == pytest.approx(truth, abs=0.07)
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
        ({}, "either --count"),
        ({"count": 0}, "at least 1"),
        ({"costs": {"C1": -1}, "budget": 1}, "cost of 'C1'"),
        ({"costs": {"C111": 1}, "budget": 1}, "Did you mean"),
        ({"count": 1, "fewer_failures": 0.5}, "percentage"),
    ],
)
def test_a_fault_in_the_request_is_named(options, message):
    with pytest.raises(InputError, match=message):
        harden("logic", **options)
