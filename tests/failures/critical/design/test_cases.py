import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import chi2_contingency

from kingpost.failures.critical.design.seasonality import find_rhythm
from kingpost.failures.critical.design.spectra import find_spectra
from kingpost.failures.critical.design.study import design_study
from kingpost.failures.critical.inference.gain import Weights, contrasts, g_statistic
from kingpost.failures.critical.inference.max_t import step_down
from kingpost.failures.timeline import Timeline
from kingpost.records.log import as_log
from kingpost.simulate.parts import up_and_down


def study_of(frame, **roles):
    log = as_log(frame, failure="failure", **roles)
    timeline = Timeline.of(log, True)
    spectra = find_spectra(log.signals, timeline)
    return log, design_study(log, timeline, spectra, np.random.default_rng(0))


@given(st.integers(0, 2**32), st.floats(0, 0.3))
def test_referents_share_unit_and_hour_and_could_have_been_starts(seed, lost):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "time": np.tile(pd.date_range("2024-03-01", periods=1500, freq="h"), 2),
            "line": np.repeat(["A", "B"], 1500),
            "x": rng.normal(size=3000),
            "failure": up_and_down(3000, 0.02, 5, rng),
        }
    )
    log, study = study_of(frame[rng.random(3000) >= lost], time="time", unit="line")
    rows = study.referents
    assert log.outcome[rows[:, 0]].all()
    assert not log.outcome[rows - 1].any()
    assert (log.unit[rows] == log.unit[rows[:, :1]]).all()
    assert (log.time.hour.to_numpy()[rows] == log.time.hour.to_numpy()[rows[:, :1]]).all()
    assert np.mean(rows != rows[:, :1]) > 0.6


@pytest.mark.parametrize("period", [1, 24, 96, 50])
def test_a_cycle_is_found_without_dates(period):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(6000, 5)).cumsum(0) / 10)
    frame[0] += np.sin(2 * np.pi * np.arange(6000) / period)
    chance = 0.015 * (1 + np.sin(2 * np.pi * np.arange(6000) / period))
    log, study = study_of(frame.assign(failure=up_and_down(6000, chance, 5, rng)))
    timeline = Timeline.of(log, True)
    rhythm = find_rhythm(log, timeline, find_spectra(log.signals, timeline), study.referents[:, 0])
    assert rhythm.period == pytest.approx(period, rel=0.005)


@pytest.mark.parametrize(
    ("busy", "kind"), [(range(5), lambda day: day < 5), ([2], lambda day: day)]
)
def test_referents_fall_on_the_same_kind_of_day(busy, kind):
    rng, time = np.random.default_rng(0), pd.date_range("2024-01-01", periods=9000, freq="h")
    failure = up_and_down(9000, 0.002 + 0.03 * time.day_of_week.isin(busy), 4, rng)
    frame = pd.DataFrame({"t": time, "x": rng.random(9000), "failure": failure})
    kinds = kind(time.day_of_week.to_numpy())[study_of(frame, time="t")[1].referents]
    assert (kinds == kinds[:, :1]).all()


def test_g_statistic_matches_scipy():
    expected = chi2_contingency([[9, 11], [30, 970]], correction=False, lambda_=0).statistic
    assert g_statistic(9.0, 20.0, 30.0, 1000.0) == pytest.approx(expected)
    assert g_statistic(0.0, 20.0, 30.0, 1000.0) == 0


@given(st.integers(0, 2**32))
def test_step_down_matches_its_definition(seed):
    rng = np.random.default_rng(seed)
    observed, null = rng.integers(8, size=6) * 1.0, rng.integers(6, size=(6, 40)).astype(np.float32)
    raw = [(1 + np.sum(null[observed <= t].max(0) >= t)) / 41 for t in observed]
    expected = [
        max(p for p, other in zip(raw, observed, strict=True) if other >= t) for t in observed
    ]
    np.testing.assert_allclose(step_down(observed, null), expected)


@given(st.integers(0, 2**32), st.sampled_from([2, 40, 255]))
def test_the_best_cut_is_the_best_of_all_cuts(seed, top):
    rng = np.random.default_rng(seed)
    ranks = rng.integers(top + 1, size=(2, 103), dtype=np.uint8)
    missed, feared = weights = Weights.of(rng.normal(size=103))
    for view, (gain, least) in zip(ranks, contrasts(ranks, weights), strict=True):
        gains = [
            g_statistic(missed @ (view >= cut), missed.sum(), feared @ (view >= cut), feared.sum())
            for cut in range(1, 257)
        ]
        assert (gain, gains[least - 1]) == pytest.approx((max(gains),) * 2, abs=1e-9)


@pytest.mark.parametrize("seed", range(8))
def test_many_signals_of_noise_add_no_cycle(seed):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(rng.normal(size=(2000, 400)))
    frame[399] += 2 * (np.arange(2000) % 37.7)
    log = as_log(frame.assign(failure=rng.random(2000) < 0.03), failure="failure")
    timeline = Timeline.of(log, True)
    spectra, onsets = find_spectra(log.signals, timeline), np.flatnonzero(log.outcome)
    assert find_rhythm(log, timeline, spectra, onsets).period in (1, pytest.approx(37.7, rel=0.01))
