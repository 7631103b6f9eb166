"""Logs in which nothing is critical, though label and signals have much in common."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import binom

from benchmarks.false_alarms import TRAPS, names_any

RUNS = 40  # of each trap


def test_an_unrelated_signal_is_named_in_no_more_than_one_log_in_twenty():
    alarms = {
        trap: sum(names_any(make(np.random.default_rng(seed)), seed) for seed in range(RUNS))
        for trap, make in TRAPS.items()
    }
    # A true rate of 5% passes these limits 99 times in 100. One of 10% passes once in 20, and one
    # of 15% next to never. A null that ignores a trap falls for it far more often than the second.
    runs = RUNS * len(TRAPS)
    limit = binom.isf(0.005, runs, 0.05)
    assert binom.cdf(limit, runs, 0.1) < 0.05
    assert sum(alarms.values()) <= limit, alarms
    assert max(alarms.values()) <= binom.isf(0.005 / len(TRAPS), RUNS, 0.05), alarms


def test_the_same_signal_is_named_once_it_matters():
    rng = np.random.default_rng(0)
    log = TRAPS["a daily cycle"](rng)
    excess = log.s0 - log.s0.groupby(pd.Series(log.index % 24)).transform("mean")
    assert names_any(log.assign(failure=log.failure | (excess > 2.2)), 0)


@pytest.mark.parametrize("trap", TRAPS)
def test_no_trap_is_escaped_by_having_no_power(trap):
    rng = np.random.default_rng(0)
    log = TRAPS[trap](rng).reset_index(drop=True)
    # A warning that comes before half of the failures, and is idle otherwise.
    warning = log.failure.shift(-1, fill_value=False) & (rng.random(len(log)) < 0.5)
    assert names_any(log.assign(warning=warning | (rng.random(len(log)) < 0.01)), 0)
