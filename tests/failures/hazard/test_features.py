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
    Direction,
    Feature,
    list_features,
    rank_features,
)
from kingpost.kernels.bins import MISSING, Binned
from tests.failures.logs import timeline_of

LOOKBACKS = 4, 16, 64, 150


@given(st.sampled_from([HIGH, LOW, MISSING, 2]), st.integers(0, 2**32))
def test_features_of_states_match_pandas(which, seed):
    rng = np.random.default_rng(seed)
    states = pd.Series(rng.choice([0, 1, 2, 3, np.nan], 1500, p=[0.05, 0.8, 0.05, 0.05, 0.05]))
    states[:4] = range(4)
    ranks = {HIGH: states + 1, LOW: 4 - states, MISSING: states.isna(), 2: states == 2}[which]
    ranks, unit = ranks.astype(float).fillna(0), np.arange(1500) // 1000
    signals, direction = Binned.from_frame(states.to_frame()), Direction(0, which, 4, 0.0)

    found = rank_features(signals, timeline_of(unit), direction, np.arange(1500), LOOKBACKS)

    found, before = (
        dict(zip(list_features(LOOKBACKS), found, strict=True)),
        ranks.groupby(unit).shift(),
    )
    np.testing.assert_array_equal(found[NOW], ranks)
    np.testing.assert_array_equal(
        found[CHANGE], ranks * ((ranks > before) & ((before > 0) | (which >= 0)))
    )
    for rows in LOOKBACKS:
        expected = ranks.groupby(unit).rolling(rows + 1, 1).max()
        np.testing.assert_array_equal(found[Feature("level", rows)], expected)


def test_a_step_lasts_until_it_is_undone():
    rows = np.arange(400)
    failed = (rows >= 40) & (rows < 60)
    signals = Binned.from_frame(pd.DataFrame(np.sin(rows / 3) + 5 * failed))
    direction = Direction(0, HIGH, len(signals.bins[0]), 0.3)
    found = rank_features(signals, timeline_of(0 * rows), direction, rows, LOOKBACKS)
    np.testing.assert_array_equal(found[list_features(LOOKBACKS).index(STEP)], failed)


@given(st.sampled_from([HIGH, LOW]), st.booleans(), st.integers(0, 2**32))
def test_a_rows_features_do_not_depend_on_the_other_rows(which, in_order, seed):
    rng = np.random.default_rng(seed)
    values = rng.normal(size=900) + (8 * rng.normal(size=900) * (rng.random(900) < 0.03)).cumsum()
    signals = Binned.from_frame(pd.DataFrame(np.where(rng.random(900) < 0.02, np.nan, values)))
    direction, rows = Direction(0, which, len(signals.bins[0]), 1.5), rng.integers(900, size=120)
    rows = np.sort(rows) if in_order else rows
    rank = partial(rank_features, signals, timeline_of(np.arange(900) // 400), direction)
    alone = [rank(rows[[i]], LOOKBACKS) for i in range(len(rows))]
    np.testing.assert_array_equal(rank(rows, LOOKBACKS), np.hstack(alone))
