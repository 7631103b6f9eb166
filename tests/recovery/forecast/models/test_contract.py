"""What every candidate must do."""

from dataclasses import replace

import numpy as np
import pytest

from kingpost.recovery.forecast.models import MODELS
from tests.recovery.storms import laid_out, storms

every_model = pytest.mark.parametrize("name", MODELS)


@pytest.fixture(scope="module")
def split():
    return storms(present=3)


@every_model
def test_learns_from_its_cases_alone_and_repeats_itself(name, split):
    panel, cases, *asked = laid_out(*split)
    cases = cases.take(np.flatnonzero(panel.curve[cases.origin] > 0))
    spoilt = replace(panel, value=np.where(panel.curve == 0, 99.0, panel.value))
    np.testing.assert_array_equal(*(MODELS[name].fit(p, cases, 0)(*asked) for p in (panel, spoilt)))


@every_model
@pytest.mark.parametrize("covariates", ["none", "up to now", "collinear"])
def test_gives_a_finite_change_for_each_case_from_one_example(name, covariates, split):
    tables = [
        table[["event", "date", "performance"]]
        if covariates == "none"
        else table.assign(twin=2 * table.crews)
        for table in split
    ]
    panel, cases, *asked = laid_out(*tables, known_ahead=covariates == "collinear")
    change = MODELS[name].fit(panel, cases.take(np.array([0])), 0)(*asked)
    assert change.shape == (len(split[1]),)
    assert np.isfinite(change).all()


@pytest.mark.parametrize("name", sorted(set(MODELS) - {"last", "drift"}))
def test_beats_the_last_value_on_plain_recoveries(name, split):
    panel, cases, ahead, asked = laid_out(*split)
    actual = (split[1].performance.to_numpy() - asked.standing.value) / asked.unit
    error = np.abs(MODELS[name].fit(panel, cases, 0)(ahead, asked) - actual).mean()
    assert error < 0.9 * np.abs(actual).mean()
