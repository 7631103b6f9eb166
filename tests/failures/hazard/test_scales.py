import numpy as np
import pandas as pd

from kingpost.failures.hazard.cycles import find_cycles
from kingpost.failures.hazard.scales import CLOCK, DATE
from kingpost.simulate.parts import wandering
from tests.failures.logs import ROWS, design_of, two_causes

HOURS, ONES = np.arange(ROWS), np.ones(ROWS)


def scales():
    found = design_of(
        two_causes().assign(time=pd.date_range("2024", periods=ROWS, freq="h"))
    ).scales
    return {(scale.name, round(scale.period)): scale for scale in found}


def test_a_timetable_is_its_own_profile_and_one_odd_day_is_no_part_of_one():
    day, nightly = scales()[CLOCK, 24], HOURS % 24 == 2
    np.testing.assert_allclose(day.profile(nightly * 1.0, ONES), nightly, atol=1e-6)
    assert not day.profile(1.0 * (HOURS // 24 == 7), ONES)[HOURS // 24 == 7].any()


def test_a_drift_is_its_own_profile_and_a_sawtooth_is_not():
    date = scales()[DATE, 288]
    np.testing.assert_allclose(date.profile(1 - HOURS / ROWS, ONES), 1 - HOURS / ROWS, atol=0.005)
    assert np.std(date.profile(HOURS % 500 / 500, ONES)[500:-500]) < 0.02


def test_a_cycle_counts_if_two_signals_keep_it():
    noise = pd.DataFrame(wandering((ROWS, 3), 0.5, np.random.default_rng(0)), columns=list("abc"))
    batch, renewal = 2 * np.sin(HOURS * np.pi / 50), HOURS % 170 / 20
    log = (noise + np.c_[batch, batch, renewal]).assign(failure=two_causes().failure)
    design = design_of(log)
    assert find_cycles(design.log.signals, design.timeline) == [100]
