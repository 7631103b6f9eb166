import numpy as np
import pandas as pd
from hypothesis import given
from hypothesis import strategies as st

from kingpost.kernels.bins import MAX_BINS, MISSING, Bins


@given(st.lists(st.floats(), min_size=1, max_size=50), st.integers(0, 2000))
def test_codes_are_those_of_a_sorted_search(numbers, more):
    column = pd.Series([*numbers, *np.random.default_rng(more).normal(size=more)])
    bins = Bins.learn(column)
    expected = np.where(column.isna(), MISSING, np.searchsorted(bins.edges, column))
    np.testing.assert_array_equal(bins.encode(column), expected)
    assert len(bins) <= MAX_BINS


def test_a_state_seen_once_in_a_long_log_keeps_its_own_code():
    column = pd.Series(np.arange(1_000_000) == 777, dtype=np.int8)
    assert np.flatnonzero(Bins.learn(column).encode(column)).tolist() == [777]


def test_categories_keep_their_names_and_unseen_ones_are_missing():
    bins = Bins.learn(pd.Series(["b", "a", None, "b"]))
    assert bins.values.tolist() == ["a", "b"]
    assert bins.encode(pd.Series(["b", "z", None, "a"])).tolist() == [1, MISSING, MISSING, 0]
