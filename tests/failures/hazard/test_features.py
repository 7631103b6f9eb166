from functools import partial

import numpy as np
import pandas as pd
from hypothesis import given
from hypothesis import strategies as st

from kingpost.failures.hazard.features import (
    CHANGE,
    HIGH,
    LOW,
    NOW,
    STEP,
    Condition,
    Direction,
    Feature,
    least_rise,
    rank_feature,
)
from kingpost.kernels.bins import MISSING, Binned
from tests.failures.logs import timeline_of


@given(
    st.sampled_from([HIGH, LOW, MISSING, 2]), st.sampled_from([4, 16, 150]), st.integers(0, 2**32)
)
def test_features_of_states_match_pandas(which, rows, seed):
    rng = np.random.default_rng(seed)
    states = pd.Series(rng.choice([0, 1, 2, 3, np.nan], 1500, p=[0.05, 0.8, 0.05, 0.05, 0.05]))
    states[:4] = range(4)
    ranks = {HIGH: states + 1, LOW: 4 - states, MISSING: states.isna(), 2: states == 2}[which]
    ranks, unit = ranks.astype(float).fillna(0), np.arange(1500) // 1000
    signals, direction = Binned.from_frame(states.to_frame()), Direction(0, which, 4, 0.0)
    before, top = ranks.groupby(unit).shift(), int(ranks.max())
    turns = ((ranks == top) & (before < top)).astype(float)
    expected = {
        NOW: ranks,
        CHANGE: ranks * ((ranks > before) & ((before > 0) | (which >= 0))),
        Feature("level", rows): ranks.groupby(unit).rolling(rows + 1, 1).max(),
        Feature("level", rows, rows): ranks.groupby(unit).shift(rows, fill_value=0),
        Feature("mean", rows): (ranks.groupby(unit).rolling(rows + 1, 1).mean() + 1e-9) // 1,
        Feature("turns", rows, limit=top): turns.groupby(unit).rolling(rows + 1, 1).sum(),
    }
    rank = partial(rank_feature, signals, timeline_of(unit), direction, rows=np.arange(1500))

    for feature, values in expected.items():
        np.testing.assert_array_equal(rank(feature), values, str(feature))
    age = (
        np.arange(1500) - pd.Series(np.where(turns, np.arange(1500), np.nan)).groupby(unit).ffill()
    )
    recency = pd.Series(rank(Feature("recency", rows, limit=top))).groupby(age.fillna(999))
    assert (recency.nunique() == 1).all()
    assert recency.first().is_monotonic_decreasing
    assert ((recency.first() > 0) == (recency.first().index <= rows)).all()


def test_a_step_lasts_until_it_is_undone():
    rows = np.arange(400)
    failed = (rows >= 40) & (rows < 60)
    signals = Binned.from_frame(pd.DataFrame(np.sin(rows / 3) + 5 * failed))
    direction = Direction(0, HIGH, len(signals.bins[0]), 0.3)
    found = rank_feature(signals, timeline_of(0 * rows), direction, STEP, rows)
    np.testing.assert_array_equal(found, failed)


@given(st.integers(1, 200), st.integers(0, 2**32))
def test_a_condition_on_a_change_holds_from_its_least_rise(threshold, seed):
    values, rows = np.random.default_rng(seed).integers(200, size=500) * 1.0, np.arange(500)
    signals = Binned.from_frame(pd.DataFrame(values))
    condition = Condition(Direction(0, HIGH, len(signals.bins[0]), 2.0), CHANGE, threshold)
    holds = rank_feature(signals, timeline_of(0 * rows), *condition[:2], rows) >= threshold
    excess = np.diff(values, prepend=np.inf) - least_rise(condition)
    np.testing.assert_array_equal(holds[abs(excess) > 1e-3], excess[abs(excess) > 1e-3] > 0)


@given(st.sampled_from([HIGH, LOW]), st.booleans(), st.integers(0, 2**32))
def test_a_rows_features_do_not_depend_on_the_other_rows(which, in_order, seed):
    rng = np.random.default_rng(seed)
    values = rng.normal(size=900) + (8 * rng.normal(size=900) * (rng.random(900) < 0.03)).cumsum()
    signals = Binned.from_frame(pd.DataFrame(np.where(rng.random(900) < 0.02, np.nan, values)))
    direction, rows = Direction(0, which, len(signals.bins[0]), 1.5), rng.integers(900, size=60)
    rows = np.sort(rows) if in_order else rows
    rank = partial(rank_feature, signals, timeline_of(np.arange(900) // 400), direction)
    for feature in (
        STEP,
        Feature("change", 4),
        Feature("level", 70),
        Feature("turns", 30, limit=120),
    ):
        alone = [rank(feature, rows[[i]]) for i in range(len(rows))]
        np.testing.assert_array_equal(rank(feature, rows), np.hstack(alone))
