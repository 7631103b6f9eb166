import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from kingpost.failures.critical.inference.circular_shift import Shifts, deviance, ladder_of, tally


@given(st.lists(st.sampled_from([1, 2, 31, 255]), min_size=1, max_size=4), st.integers(0, 2**32))
def test_tallies_and_null_match_plain_counting(tops, seed):
    rng, tops = np.random.default_rng(seed), (tops[0], 0, *tops[1:])
    ranks = np.array([rng.integers(top + 1, size=200) for top in tops], np.uint8)
    where, limits = rng.integers(200, size=(30, 7)), np.array([0, 1, 12, 20, 30])
    picks = rng.integers(7, size=(25, 4), dtype=np.uint8)
    weights = rng.random((2, 30)) * (rng.random((2, 30)) < 0.8)
    ladder, null = ladder_of(tops), np.zeros(25, np.float32)

    found = tally(ranks, ladder, Shifts(where, limits, picks), weights, null)

    meets = (ranks[ladder.features] >= ladder.thresholds[:, None]).T[where]
    totals = np.add.reduceat(weights[:, :, None, None] * meets, limits[:-1], axis=1)
    expected = np.stack([totals[:, :, 0], totals.mean(2), totals.var(2)], axis=1)
    np.testing.assert_allclose(found, expected, atol=1e-4)
    _, mean, variance = expected.sum(2).transpose(1, 0, 2)
    drawn = [totals[:, np.arange(4), pick].sum(1) for pick in picks]
    best = [np.vectorize(deviance)(total, mean, variance).max() for total in drawn]
    np.testing.assert_allclose(null, best, rtol=1e-3, atol=1e-4)
