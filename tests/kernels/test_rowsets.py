import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from kingpost.bart.tree import send_right
from kingpost.kernels.jit import kernel
from kingpost.kernels.rowsets import add_over, all_rows, padded, sum_over
from tests.bart.twin import goes_right


@kernel
def split_sum_and_add(codes, ordered, rule, rows, values):
    right = np.empty_like(rows)
    count = send_right(codes, ordered, rule, rows, right)
    total = sum_over(values, right)
    add_over(values, right, 2.0)
    return count, total


@given(st.integers(1, 300), st.booleans(), st.booleans(), st.integers(0, 2**32))
def test_the_passes_match_numpy(n_rows, ordered, missing_left, seed):
    rng = np.random.default_rng(seed)
    codes = np.where(
        rng.random(n_rows) < 0.2, 255, rng.integers(255 if ordered else 63, size=n_rows)
    )
    rule = rng.integers(255) + 256 * missing_left if ordered else rng.integers(-(2**63), 2**63)
    before = rng.normal(size=n_rows)
    values, right = padded(before, np.float32), goes_right(codes, ordered, rule)

    count, total = split_sum_and_add(
        padded(codes, np.uint8), ordered, rule, all_rows(n_rows), values
    )

    assert count == right.sum()
    np.testing.assert_allclose(total, before[right].sum(), atol=1e-4)
    np.testing.assert_allclose(values[:n_rows], before + 2 * right, atol=1e-6)
