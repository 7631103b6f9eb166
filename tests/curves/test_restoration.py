import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from kingpost.curves.restoration import first_reached, restoring


@given(st.integers(0, 10_000))
def test_first_reached_matches_a_walk_along_each_path(seed):
    rng = np.random.default_rng(seed)
    times = rng.uniform(0.5, 2, 12).cumsum()
    paths = 1 + np.c_[np.zeros(20), rng.normal(-0.1, 0.25, (20, 11))].cumsum(axis=1)
    for path, found in zip(paths, first_reached(times, paths, 0.3, 0), strict=True):
        row = next((row for row, left in enumerate(path) if left <= 0.3), None)
        ends = None if row is None else [row, row - 1]
        expected = np.interp(0.3, path[ends], times[ends]) if ends else np.inf
        assert found == pytest.approx(expected)


def test_a_reading_that_drops_out_restores_nothing():
    out = np.array([0, 100, 90, 80, 0, 60, 50, 40, 30.0])
    lasting, trough = restoring(out, out)
    assert first_reached(np.arange(9), lasting, 40, trough) == [7]
