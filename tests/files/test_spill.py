import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from kingpost.files.spill import Spill

EDGES = st.sampled_from([np.nan, 0, 127, -128, 128, 32767, -32768, 3276.7, -(2**31), 2**31])
DECIMALS = st.builds(lambda n, places: n / 10**places, st.integers(-9999, 9999), st.integers(0, 7))
CELLS = EDGES | DECIMALS | st.floats()


@given(
    st.lists(
        st.lists(st.tuples(CELLS, DECIMALS, EDGES), min_size=1, max_size=3), min_size=1, max_size=8
    )
)
def test_numbers_come_back_exactly(batches):
    spill = Spill()
    for batch in batches:
        spill.append(spill.write({}, np.array(batch, float).T.copy()))
    expected = np.array([row for batch in batches for row in batch], float).reshape(-1, 3)
    for position, column in enumerate(expected.T):
        np.testing.assert_array_equal(spill.column(position), column)


def test_text_after_batches_of_numbers_is_kept():
    spill = Spill()
    for cells in ([1, 2], ["Bad Input", None], [2.5]):
        spill.append(spill.write({0: pd.Series(cells)}))
    assert spill.column(0).fillna("").tolist() == [1, 2, "Bad Input", "", 2.5]


@pytest.mark.parametrize("places", [0, 2])
def test_a_reading_of_few_digits_takes_two_bytes(places):
    spill = Spill()
    spill.append(spill.write({}, np.random.default_rng(0).normal(size=(1, 20_000)).round(places)))
    assert spill._file.tell() == 2 * 20_000
