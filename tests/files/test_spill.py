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


@pytest.mark.parametrize(
    ("cells", "size"), [([0, 1, np.nan], 1), ([21.35, -4.1], 2), ([1013.254], 4), ([np.pi], 8)]
)
def test_a_number_takes_the_bytes_that_its_digits_need(cells, size):
    spill = Spill()
    spill.append(pd.DataFrame(cells, dtype=float))
    assert spill._file.tell() == size * len(cells)
