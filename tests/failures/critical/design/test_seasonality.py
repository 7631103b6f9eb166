import numpy as np
import pandas as pd
import pytest

from kingpost.failures.critical.design.seasonality import find_season
from kingpost.simulate.parts import up_and_down
from tests.failures.logs import ROWS, design_of, two_causes


def season_of(frame, **roles):
    design = design_of(frame, **roles)
    at_risk = np.flatnonzero(design.outcome.target()[1])
    return find_season(design.log, design.timeline, design.cycles, design.episodes.onsets, at_risk)


@pytest.mark.parametrize("period", [1, 24, 96, 50, 37.7])
def test_a_cycle_is_found_without_dates(period):
    rng, wave = np.random.default_rng(0), np.sin(2 * np.pi * np.arange(6000) / period)
    frame = pd.DataFrame(rng.normal(size=(6000, 5)).cumsum(0) / 10)
    frame[0] += wave
    found = season_of(frame.assign(failure=up_and_down(6000, 0.015 * (1 + wave), 5, rng)))
    assert found.period == pytest.approx(period, rel=0.001)


def test_a_day_that_only_the_onsets_show_is_found_without_dates():
    chance = 0.02 * (1 + np.sin(np.arange(ROWS) * np.pi / 12))
    failure = up_and_down(ROWS, chance, 5, np.random.default_rng(0))
    assert season_of(two_causes().assign(failure=failure)).period == 24


def test_a_day_and_another_cycle_are_matched_together():
    rng, hours = np.random.default_rng(0), np.arange(ROWS)
    waves = np.sin(hours * np.pi / 12) + np.sin(hours * np.pi / 5)
    frame = pd.DataFrame(
        {"t": pd.date_range("2024", periods=ROWS, freq="h"), "x": waves + rng.normal(size=ROWS)}
    )
    assert (
        season_of(frame.assign(failure=rng.random(ROWS) < 0.02 * (2 + waves)), time="t").period
        == 120
    )


@pytest.mark.parametrize(
    ("busy", "kind"), [(range(5), lambda day: day >= 5), ([2], lambda day: day)]
)
def test_days_are_told_apart_as_far_as_failures_differ(busy, kind):
    rng, time = np.random.default_rng(0), pd.date_range("2024-01-01", periods=9000, freq="h")
    failure = up_and_down(9000, 0.002 + 0.03 * time.day_of_week.isin(busy), 4, rng)
    frame = pd.DataFrame({"t": time, "x": rng.random(9000), "failure": failure})
    np.testing.assert_array_equal(season_of(frame, time="t").day_kind, kind(time.day_of_week))


@pytest.mark.parametrize("seed", range(8))
def test_many_signals_of_noise_add_no_cycle(seed):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(rng.normal(size=(2000, 400)))
    frame[399] += 3 * np.sin(2 * np.pi * np.arange(2000) / 37.7)
    cycles = design_of(frame.assign(failure=rng.random(2000) < 0.03)).cycles
    assert cycles == [pytest.approx(37.7, rel=0.002)]


def test_failures_that_bunch_are_not_steady():
    rows, log = np.arange(ROWS), two_causes()
    assert season_of(log.assign(failure=rows % 101 == 50)).steady
    assert not season_of(log.assign(failure=(rows % 101 == 50) & (rows > 3000))).steady


@pytest.mark.parametrize("seed", range(5))
def test_one_bad_spell_is_no_day(seed):
    failure = (np.random.default_rng(seed).random(ROWS) < 0.04) & (np.arange(ROWS) > ROWS - 600)
    assert season_of(two_causes().assign(failure=failure)).period == 1
