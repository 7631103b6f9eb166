import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import average_precision_score, r2_score

from kingpost.failures.outcome import Effect, Failures, Output
from kingpost.simulate.parts import wandering
from tests.failures.logs import ROWS, design_of, timeline_of, two_causes


@given(st.integers(0, 2**32), st.integers(1, 100))
def test_skill_matches_scikit_learn(seed, levels):
    rng, rows = np.random.default_rng(seed), np.arange(60)
    failed, scores, weights = rows < 12, rng.integers(levels, size=60), rng.random(60) + 1
    timeline, output = timeline_of([0] * 60), rng.normal(size=60)
    expected = average_precision_score(failed, scores, sample_weight=weights)
    assert Failures(failed, timeline).skill(rows, scores, weights).value == pytest.approx(expected)
    found = Output(output, timeline).skill(rows, scores, weights).value
    assert found == pytest.approx(r2_score(output, scores))


def test_an_outage_under_way_when_a_unit_begins_is_an_episode_with_no_onset():
    down = np.array([1, 0, 1, 1, 0, 1, 1, 0, 0, 1], bool)
    episodes = Failures(down, timeline_of([0] * 6 + [1] * 4)).episodes
    assert episodes.starts.tolist() == [0, 2, 5, 6, 9]
    assert episodes.stops.tolist() == [1, 4, 6, 7, 10]
    assert episodes.onsets.tolist() == [2, 5, 9]


def test_every_failed_trial_is_a_case_with_no_past_and_no_aftermath():
    log = two_causes()
    design = design_of(log, independent_rows=True)
    assert design.episodes.onsets.tolist() == np.flatnonzero(log.failure).tolist()
    assert (design.causes.risk_set.reach, design.episodes.aftermath) == (0, 0)


def test_the_failures_of_an_output_are_its_worst_innovations():
    level = wandering((ROWS,), 0.9, np.random.default_rng(0))
    starts, at_risk = Output(level, timeline_of([0] * ROWS)).starts()
    innovations = level[1:] - 0.9 * level[:-1]
    assert np.mean(starts[at_risk] == (innovations > np.quantile(innovations, 0.9))) > 0.99


def test_importance_of_one_of_two_in_series_is_the_textbooks():
    own, other = 0.1, 0.2
    usual = 1 - (1 - own) * (1 - other)
    effect = Effect(*np.array([[usual], [1], [other], [own]]))
    found = Failures(np.zeros(1, bool), timeline_of([0])).importance(effect)
    assert np.concatenate(list(found.values())) == pytest.approx([0.8, 2 / 7, 25 / 7, 1.4])
