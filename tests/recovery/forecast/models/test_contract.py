"""What every candidate must do."""

from dataclasses import replace

import numpy as np
import pytest

from kingpost.recovery.forecast.models import MODELS
from kingpost.recovery.forecast.panel import training_pairs
from tests.recovery.storms import panel_of, storms

every_model = pytest.mark.parametrize("name", MODELS)


@pytest.fixture(scope="module")
def split():
    return storms(present=3)


def predict(name, panel, pairs):
    return MODELS[name].fit(panel, pairs, 0)(panel, panel.asked)


def pairs_of(panel):
    return training_pairs(panel, 500, np.random.default_rng(0))


@every_model
def test_learns_from_its_pairs_alone_and_repeats_itself(name, split):
    panel = panel_of(*split)
    pairs = pairs_of(panel)
    pairs = pairs.where(panel.curve[pairs.origin] > 0)
    spoilt = replace(panel, value=np.where(panel.curve == 0, 99.0, panel.value))
    np.testing.assert_array_equal(predict(name, panel, pairs), predict(name, spoilt, pairs))


@every_model
@pytest.mark.parametrize("covariates", ["none", "up to now", "collinear"])
def test_gives_a_finite_change_for_each_pair_from_one_example(name, covariates, split):
    tables = [
        table[["event", "date", "performance"]]
        if covariates == "none"
        else table.assign(twin=2 * table.crews)
        for table in split
    ]
    panel = panel_of(*tables, known_ahead=covariates == "collinear")
    pairs = pairs_of(panel)
    change = predict(name, panel, pairs.where(np.arange(len(pairs.origin)) == 0))
    assert change.shape == (len(split[1]),)
    assert np.isfinite(change).all()


@pytest.mark.parametrize("name", sorted(set(MODELS) - {"last", "drift"}))
def test_beats_the_last_value_on_plain_recoveries(name, split):
    panel = panel_of(*split)
    actual = split[1].performance.to_numpy() - panel.value[panel.asked.origin]
    error = np.abs(predict(name, panel, pairs_of(panel)) - actual).mean()
    assert error < 0.9 * np.abs(actual).mean()
