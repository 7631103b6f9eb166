import numpy as np
import pytest

from kingpost.runtime.errors import InputError
from kingpost.simulate.parts import up_and_down
from kingpost.simulate.plants import PLANTS, score, simulate_plant


@pytest.mark.parametrize("name", PLANTS)
def test_a_seed_fixes_the_run(name):
    first, again, other = (simulate_plant(name, seed=seed, rows=500).data for seed in (1, 1, 2))
    assert first.equals(again)
    assert not first.equals(other)


def test_the_papers_plant_has_its_shape_and_downtime():
    logs = [simulate_plant("paper", seed=seed).data for seed in range(5)]
    assert logs[0].shape == (8640, 52)
    assert np.mean([log.failure.mean() for log in logs]) == pytest.approx(0.053, abs=0.01)


def test_states_follow_the_stationary_distribution_of_table_1():
    # C11 is simulated event by event and C1 step by step, both with the table's first row.
    rates = np.diag([0.5, 0.02, 0.5, 0.01], 1) + np.diag([0.5, 0.01, 0.4, 0], -1)
    rates[4, 0] = 0.2
    balance = np.vstack([(rates - np.diag(rates.sum(1))).T, np.ones(5)])
    expected = np.linalg.lstsq(balance, [0, 0, 0, 0, 0, 1])[0]
    log = simulate_plant("paper", rows=80_000, components=36).data
    for name in ("C1", "C11"):
        np.testing.assert_allclose(np.bincount(log[name])[1:] / len(log), expected, rtol=0.12)


def test_two_state_components_have_their_rates():
    failed = up_and_down(2_000_000, 0.006, 8, np.random.default_rng(0))
    assert np.mean(failed[1:][~failed[:-1]]) == pytest.approx(0.006, rel=0.03)
    assert np.mean(~failed[1:][failed[:-1]]) == pytest.approx(1 / 8, rel=0.03)


def test_logic_is_the_stated_structure_function():
    log = simulate_plant("logic").data
    c = {n: log[f"C{n}"] == 1 for n in range(1, 11)}
    two_of_three = log[["C4", "C5", "C6"]].sum(axis=1) >= 2
    assert (log.failure == (c[1] | c[2] & c[3] | two_of_three | c[7] & (c[8] | c[9]) | c[10])).all()


def test_any_member_stops_its_cascade():
    assert not simulate_plant("paper", failure_factors={"C14": 0, "C21": 0}).data.failure.any()


def test_the_papers_scores():
    truth = [f"C{n}" for n in range(12)]
    assert score(truth[:10], truth) == pytest.approx(
        {"precision": 1, "recall": 0.833, "f1": 0.909}, abs=5e-4
    )


@pytest.mark.parametrize(
    "parameters", [{"chance": 2}, {"speed": 1}, {"components": 3}, {"rows": 10**9}]
)
def test_impossible_parameters_are_refused(parameters):
    with pytest.raises(InputError):
        simulate_plant("logic", **parameters)
