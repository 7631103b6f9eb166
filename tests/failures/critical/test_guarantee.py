"""Logs in which nothing is critical, though label and signals have much in common."""

import numpy as np
import pandas as pd
import pytest

from benchmarks.false_alarms import TRAPS, names_any

RUNS = 12


@pytest.mark.parametrize("trap", TRAPS)
def test_an_unrelated_signal_is_rarely_named(trap):
    # Each trap fools a null that ignores it nearly every time. At a rate of 5%, four alarms in
    # twelve have a chance of 0.002. benchmarks.false_alarms measures the rate itself.
    assert (
        sum(names_any(TRAPS[trap](np.random.default_rng(seed)), seed) for seed in range(RUNS)) < 4
    )


def test_the_same_signal_is_named_once_it_matters():
    rng = np.random.default_rng(0)
    log = TRAPS["a daily cycle"](rng)
    excess = log.s0 - log.s0.groupby(pd.Series(log.index % 24)).transform("mean")
    assert names_any(log.assign(failure=log.failure | (excess > 2.2)), 0)
