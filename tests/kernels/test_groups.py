import numpy as np
import pandas as pd
from hypothesis import given
from hypothesis import strategies as st

from kingpost.kernels.groups import Sums

AMOUNTS = st.one_of(st.integers(-9, 9).map(float), st.just(np.nan))


@given(st.lists(st.tuples(st.integers(0, 3), AMOUNTS), min_size=1))
def test_sums_are_those_of_pandas(rows):
    group, amounts = map(np.array, zip(*rows, strict=True))
    known = pd.Series(amounts).fillna(0)
    by_group = known.groupby(pd.Categorical(group, range(5)), observed=False)
    sums = Sums.of(group, amounts, 5)
    expected = by_group.size(), by_group.sum(), by_group.agg(lambda x: x @ x), by_group.max()
    np.testing.assert_array_equal(sums, expected)
    pooled = len(known), known.sum(), known @ known, known.max()
    np.testing.assert_array_equal(np.ravel(sums.pooled()), pooled)
