import numpy as np
import pytest

from kingpost.recovery.forecast.correction.out_of_fold import (
    OutOfFold,
    episodes,
    predict_out_of_fold,
)
from kingpost.recovery.forecast.correction.stacking import stack
from kingpost.recovery.forecast.models import MODELS, Model
from tests.recovery.storms import laid_out, storms


def test_curves_that_overlap_through_others_are_one_episode():
    starts, ends = np.array([[30, 40], [0, 10], [18, 20], [10, 19], [21, 29]], float).T
    assert episodes(starts, ends).tolist() == [2, 0, 0, 0, 1]


@pytest.mark.parametrize("past", [6, 0])
def test_no_model_is_tried_on_a_row_that_it_learnt(monkeypatch, past):
    def remember(panel, learnt, seed):
        return lambda panel, cases: np.isin(cases.target, learnt.target).astype(float)

    monkeypatch.setitem(MODELS, "memory", Model(remember, ""))
    panel, cases, *_ = laid_out(*storms(past=past, seen=16))
    tried = predict_out_of_fold(panel, cases, np.array([past]), ["memory"], 0)
    assert len(tried.predicted) > 20
    assert not tried.predicted.any()


@pytest.mark.parametrize(("evidence", "expected"), [(1e4, [0.7, 0, 0.3]), (1e-4, [0, 1, 0])])
def test_weights_follow_the_evidence_or_else_stay_on_the_prior(evidence, expected):
    cases = laid_out(*storms())[1].take(np.arange(500))
    predicted = np.random.default_rng(0).normal(size=(500, 3))
    cases = cases._replace(change=predicted @ [0.7, 0, 0.3])
    tried = OutOfFold(cases, predicted, np.full(500, 1 / 500), evidence)
    np.testing.assert_allclose(
        stack(tried, ["last", "prior", "drift"], informed=False), expected, atol=0.02
    )
