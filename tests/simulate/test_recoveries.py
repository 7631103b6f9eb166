import json

import numpy as np
import pytest

from kingpost.runtime.errors import InputError
from kingpost.simulate.recoveries import SCENARIOS, simulate_recoveries


def true_curves(scenario):
    return [np.array(e["performance"]) for e in simulate_recoveries(scenario).truth["events"]]


@pytest.mark.parametrize("scenario", SCENARIOS)
def test_the_data_is_the_truth_plus_noise(scenario):
    simulated = simulate_recoveries(scenario, seed=3, events=5, days=20)
    truth = json.loads(json.dumps(simulated.truth, allow_nan=False))
    for event, (name, rows) in zip(truth["events"], simulated.data.groupby("event"), strict=True):
        rerun = simulated.rerun(name, rows.crews, rows.spending)
        np.testing.assert_allclose(rerun, event["performance"], atol=1e-5)
        np.testing.assert_allclose(rerun, rows.performance, atol=5 * truth["noise"])
    assert simulated.data.equals(simulate_recoveries(scenario, seed=3, events=5, days=20).data)


def test_shapes_are_as_named():
    def days_at_bottom(curve):
        return np.sum(1 - curve > 0.9 * (1 - curve.min()))

    assert all(days_at_bottom(c) <= 3 and c[-1] > 0.95 for c in true_curves("recovery-v"))
    assert all(days_at_bottom(c) >= 4 for c in true_curves("recovery-u"))
    assert all(1 - c[-1] > 0.5 * (1 - c.min()) for c in true_curves("recovery-l"))
    for curve in true_curves("recovery-w"):
        assert np.sum(np.diff((np.diff(curve) < 0).astype(int)) == 1) == 2


def test_under_triage_effort_helps_but_goes_with_more_loss():
    simulated = simulate_recoveries("recovery-triage", events=60)
    losses = [event["loss"] for event in simulated.truth["events"]]
    assert np.corrcoef(simulated.data.groupby("event").crews.mean(), losses)[0, 1] > 0.4
    assert simulated.rerun("storm_01", 30, 0).sum() > simulated.rerun("storm_01", 5, 0).sum()


def test_futile_effort_changes_nothing():
    simulated = simulate_recoveries("recovery-futile")
    assert np.array_equal(simulated.rerun("storm_01", 0, 0), simulated.rerun("storm_01", 40, 99))


@pytest.mark.parametrize("sizes", [{"events": 0}, {"days": 3}, {"events": 10**9}])
def test_impossible_sizes_are_refused(sizes):
    with pytest.raises(InputError, match="Ask for"):
        simulate_recoveries(**sizes)
