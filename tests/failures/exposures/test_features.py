import numpy as np
import pandas as pd
from hypothesis import given
from hypothesis import strategies as st

from kingpost.failures.exposures.features import CHANGE, HIGH, LOW, NOW, RECENT, STEP, Side, look
from kingpost.failures.timeline import Moments
from kingpost.kernels.bins import MISSING, Binned

LOOKBACKS = np.array([4, 16, 64, 150])


@given(st.sampled_from([HIGH, LOW, MISSING, 2]), st.integers(0, 2**32))
def test_views_of_states_match_pandas(which, seed):
    rng = np.random.default_rng(seed)
    states = pd.Series(rng.choice([0, 1, 2, 3, np.nan], 300, p=[0.05, 0.8, 0.05, 0.05, 0.05]))
    states[:4] = range(4)
    ranks = {HIGH: states + 1, LOW: 4 - states, MISSING: states.isna(), 2: states == 2}[which]
    ranks, unit = ranks.astype(float).fillna(0), np.arange(300) // 200
    moments = Moments(np.arange(300), np.arange(300) % 200)

    views = look(Binned.from_frame(states.to_frame()), Side(0, which, 4, 0.0), moments, LOOKBACKS)

    before = ranks.groupby(unit).shift()
    np.testing.assert_array_equal(views[NOW], ranks)
    rose = (ranks > before) & ((before > 0) | (which >= 0))
    np.testing.assert_array_equal(views[CHANGE], ranks * rose)
    for view, span in zip(views[RECENT:], LOOKBACKS, strict=True):
        np.testing.assert_array_equal(view, ranks.groupby(unit).rolling(span + 1, 1).max())


def test_a_step_lasts_until_it_is_undone():
    failed = (np.arange(100) >= 40) & (np.arange(100) < 60)
    signals = Binned.from_frame(pd.DataFrame(np.sin(np.arange(100) / 3) + 5 * failed))
    side, moments = Side(0, HIGH, len(signals.bins[0]), 0.3), Moments(*[np.arange(100)] * 2)
    np.testing.assert_array_equal(look(signals, side, moments, LOOKBACKS)[STEP], failed)


@given(st.sampled_from([HIGH, LOW]), st.booleans(), st.integers(0, 2**32))
def test_a_moments_views_do_not_depend_on_the_other_moments(which, in_order, seed):
    rng = np.random.default_rng(seed)
    values = rng.normal(size=900) + (8 * rng.normal(size=900) * (rng.random(900) < 0.03)).cumsum()
    signals = Binned.from_frame(pd.DataFrame(np.where(rng.random(900) < 0.02, np.nan, values)))
    side, rows = Side(0, which, len(signals.bins[0]), 1.5), rng.integers(900, size=120)
    rows = np.sort(rows) if in_order else rows
    history = np.minimum(rows % 300, rng.choice([0, 20, 200, 200, 200], 120))
    alone = [
        look(signals, side, Moments(rows[[i]], history[[i]]), LOOKBACKS) for i in range(len(rows))
    ]
    together = look(signals, side, Moments(rows, history), LOOKBACKS)
    np.testing.assert_array_equal(together, np.hstack(alone))
