import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from kingpost.failures.accounts import account_of
from kingpost.failures.critical.api import find_critical
from kingpost.records.views.log import as_log


@given(st.lists(st.sampled_from([0, 1, np.nan, np.nan]), min_size=39, max_size=39))
def test_reliability_matches_filling_forward_in_pandas(cells):
    state, unit = pd.Series([0, 1, *cells]), np.arange(41) // 21
    log = as_log(
        pd.DataFrame({"x": state, "u": unit, "down": np.arange(41) % 3 == 0}),
        failure="down",
        unit="u",
    )
    held, filled = state.groupby(unit).ffill(limit=3), state.groupby(unit).ffill() == 1
    failures = (filled & ~filled.groupby(unit).shift(fill_value=False)).sum()
    account = account_of(*log.failed_spells(0, [log.signals.bins[0].values.tolist().index("1")]), 1)
    assert [account.availability, account.count, account.mtbf, account.mttr] == pytest.approx(
        [1 - held.mean(), failures, (held == 0).sum() / failures, held.sum() / failures]
    )


def test_blanks_are_not_repairs_and_a_long_silence_is_not_uptime():
    rng, rows = np.random.default_rng(0), np.arange(6000)
    fan = np.where((rng.random(6000) < 0.1) | (rows >= 3000), np.nan, rows % 100 < 12)
    log = pd.DataFrame({"fan": fan, "failure": rng.random(6000) < 0.01})
    fan = find_critical(log, failure="failure").components.iloc[0]
    assert (fan.failures, fan.mtbf, fan.mttr) == pytest.approx((30, 88, 12), rel=0.02)
