import numpy as np
import pytest

from kingpost.recovery.forecast.models import MODELS, Model
from kingpost.recovery.forecast.panel import Pairs, training_pairs
from kingpost.recovery.forecast.trials import Trials, episodes, run_trials
from kingpost.recovery.forecast.weights import weigh
from tests.recovery.storms import panel_of, storms


def test_curves_that_overlap_through_others_are_one_episode():
    starts, ends = np.array([[30, 40], [0, 10], [18, 20], [10, 19], [21, 29]], float).T
    assert episodes(starts, ends).tolist() == [2, 0, 0, 0, 1]


@pytest.mark.parametrize(("past", "held_out"), [(6, "events"), (0, "later rows")])
def test_no_model_is_tried_on_a_row_that_it_learnt(monkeypatch, past, held_out):
    def remember(panel, learnt, seed):
        return lambda panel, pairs: np.isin(pairs.target, learnt).astype(float)

    monkeypatch.setitem(MODELS, "memory", Model(remember, ""))
    panel = panel_of(*storms(past=past, seen=16))
    pairs = training_pairs(panel, 5000, np.random.default_rng(0))
    trials = run_trials(panel, pairs, ["memory"], 0)
    assert trials.held_out == held_out
    assert len(trials.predicted) > 20
    assert not trials.predicted.any()


@pytest.mark.parametrize(("evidence", "expected"), [(1e4, [0.6, 0, 0.3]), (1e-4, [0, 0.5, 0])])
def test_weights_follow_the_evidence_or_else_the_prior(evidence, expected):
    predicted = np.random.default_rng(0).normal(size=(500, 3))
    rows = np.arange(500)
    trials = Trials(Pairs(rows, rows), predicted, np.full(500, 1 / 500), evidence, "events")
    weights = weigh(trials, predicted @ [0.6, 0, 0.3], np.array([0, 0.5, 0]))
    np.testing.assert_allclose(weights, expected, atol=0.02)
