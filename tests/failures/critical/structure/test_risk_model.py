import numpy as np
import pytest

from kingpost.failures.critical.structure.risk_model import RiskModel
from kingpost.failures.outcome import Failures
from tests.failures.logs import timeline_of


def test_effects_match_a_structure_function_under_a_common_cause():
    rng = np.random.default_rng(0)
    storm = rng.random(20_000) < 0.2
    a, b, c, bystander = rng.random((4, 20_000)) < 0.05 + 0.4 * storm
    model = RiskModel([a, b, c], Failures(a | (b & c), timeline_of([0] * 20_000)), seed=0)
    exact = [(1, (b & c).mean()), ((a | c).mean(), a.mean()), ((a | b).mean(), a.mean())]
    for state, expected in enumerate(exact):
        effect = model.effect(state)
        assert (effect.failed[0], effect.sound[0]) == pytest.approx(expected, abs=0.02)
    effect = model.difference(np.flatnonzero(bystander))
    assert effect.failed[0] == pytest.approx(effect.sound[0], abs=0.01)
