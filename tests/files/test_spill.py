import pandas as pd
import pyarrow as pa
from hypothesis import given
from hypothesis import strategies as st

from kingpost.files.spill import Spill

CELLS = st.none() | st.text(min_size=1, max_size=5) | st.just("x" * 300)


@given(st.lists(st.lists(st.tuples(CELLS, CELLS), max_size=9), max_size=4))
def test_text_comes_back_exactly(batches):
    spill = Spill()
    for rows in batches:
        spill.append(
            spill.write([pa.chunked_array([[r[at] for r in rows]], pa.string()) for at in (0, 1)])
        )
    for at in (0, 1):
        got = [None if pd.isna(cell) else cell for cell in spill.column(at)]
        assert got == [row[at] for rows in batches for row in rows]


def test_a_batch_with_no_chunks_is_empty():
    spill = Spill()
    spill.append(spill.write([pa.chunked_array([], pa.string())] * 2))
    assert spill.column(1).empty
