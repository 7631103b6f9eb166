import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from kingpost.files.spill import Spill

EDGES = st.sampled_from([np.nan, 0, 127, -128, 128, 32767, -32768, 3276.7, -(2**31), 2**31])
DECIMALS = st.builds(lambda n, places: n / 10**places, st.integers(-9999, 9999), st.integers(0, 7))
CELLS = EDGES | DECIMALS | st.floats()


@given(st.lists(st.lists(st.tuples(CELLS, DECIMALS, EDGES), max_size=3), min_size=1, max_size=8))
def test_numbers_come_back_exactly(batches):
    spill = Spill()
    for batch in batches:
        spill.append(pd.DataFrame(np.array(batch, float).reshape(-1, 3)))
    expected = np.array([row for batch in batches for row in batch], float).reshape(-1, 3)
    for position, column in enumerate(expected.T):
        np.testing.assert_array_equal(spill.column(position), column)


def test_text_after_batches_of_numbers_is_kept():
    spill = Spill()
    for cells in ([1, 2], ["Bad Input", None], [2.5]):
        spill.append(pd.DataFrame(cells))
    assert spill.column(0).fillna("").tolist() == [1, 2, "Bad Input", "", 2.5]


@pytest.mark.parametrize(("places", "most_bytes"), [(0, 1.5), (2, 3)])
def test_a_reading_of_few_digits_takes_few_bytes(places, most_bytes):
    spill = Spill()
    spill.append(pd.DataFrame(np.random.default_rng(0).normal(size=20_000).round(places)))
    assert spill._file.tell() < most_bytes * 20_000
