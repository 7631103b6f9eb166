"""How often a position fails within a span, if each failed item is replaced by a new one.

That is a delayed renewal process: the first life is what remains of a survivor's, and
the later ones are whole. The renewal equations of the count's first two moments are solved by
product integration, which takes each moment to be linear between the points of a uniform grid.
"""

from typing import NamedTuple

import numpy as np

from kingpost.failures.lives.laws import Family
from kingpost.runtime.arrays import Array, Floats, Integers

_LONGEST = 1 - 1e-6  # The quantile that counts as the longest life.
_STEPS_IN_LONGEST = 8  # A coarser grid would blur the law of life, so the grid ends instead.
_FINEST = 1e-6  # of a step: the shortest life that is told apart from zero
_MOST_LOG = 200  # Bounds the logarithm of an age, so that a wild draw of a law cannot overflow.


class Items(NamedTuple):
    """The laws of some items that fail by the first of several independent modes.

    In each mode, log(life) = centre + spread × z, for the family's standard variate z.
    """

    family: Family
    centres: Floats
    """(modes, items)"""
    spreads: Floats
    """(modes, items)"""

    def take(self, items: Integers) -> "Items":
        return Items(self.family, self.centres[:, items], self.spreads[:, items])

    def hazard(self, ages: Floats) -> Floats:
        """The cumulative hazard at ages of shape (..., items)."""
        with np.errstate(divide="ignore"):
            logs = np.log(ages)
        modes = zip(self.centres, self.spreads, strict=True)
        return np.asarray(sum(self.family.hazard((logs - mid) / spread) for mid, spread in modes))

    def age_by(self, share: float) -> Floats:
        """(items,) The earliest age by which one mode on its own would fail this share."""
        logs = self.centres + self.spreads * self.family.quantile(np.array(share))
        return np.asarray(np.exp(logs.min(0).clip(-_MOST_LOG, _MOST_LOG)))


class _Weights(NamedTuple):
    """A distribution of the time to failure, as (steps, items) weights for each step of the grid.

    With f the fraction of its step at which the failure falls, they are the expectations within
    that step of 1 − f, of f and of f (1 − f).
    """

    early: Floats
    late: Floats
    inside: Floats

    @classmethod
    def of(cls, chances: Floats, middles: Floats) -> "_Weights":
        """From the (cells, items) chances of failing in cells with such `middles`, in steps."""
        step, fraction = np.divmod(middles, 1)
        within = np.arange(step[-1] + 1)[:, None] == step
        shares = 1 - fraction, fraction, fraction * (1 - fraction)
        return cls(*((within * share) @ chances for share in shares))

    def mean(self, values: Floats) -> Floats:
        """E[g(t − T); T ≤ t] for the time to failure T, from g's `values` on the grid up to t."""
        return _convolved(self.early, values[1:]) + _convolved(self.late, values[:-1])

    def mean_square(self, counts: Floats, squares: Floats) -> Floats:
        """The same for a count's second moment, of which only the variance is taken as linear."""
        return self.mean(squares) - _convolved(self.inside, np.diff(counts, axis=0) ** 2)


def count_moments(
    kinds: Items, kind: Integers, ages: Floats, span: float, steps: int
) -> tuple[Floats, Floats]:
    """The mean and variance of the failures within `span` in each position.

    A position now holds an item of one of `ages`, whose `kind` is its place among `kinds`, and so
    is that of its replacements. The grid has so many `steps`. Past its end, the mean and variance
    grow at the renewal theorem's rates, 1/μ and σ²/μ³, so a longer span costs no more.
    """
    horizon = np.minimum(span, kinds.age_by(_LONGEST) * steps / _STEPS_IN_LONGEST)
    # A life may be far shorter than a step, so the early steps are cut into finer cells.
    edges = np.union1d(np.arange(steps + 1), np.geomspace(_FINEST, steps, 2 * steps)[:-1])
    middles, times = (edges[:-1] + edges[1:]) / 2, np.outer(edges / steps, horizon)
    new, old = _chances(kinds.hazard(times)), kinds.take(kind).hazard(ages + times[:, kind])
    counts, squares = (moment[:, kind] for moment in _solve(_Weights.of(new, middles)))
    first = _Weights.of(_chances(old), middles)
    mean = first.mean(counts)
    variance = first.mean_square(counts, squares) - mean**2

    life = (middles @ new).clip(_FINEST / 2)  # in steps
    more = (span / horizon - 1) * steps / life
    dispersion = middles**2 @ new / life**2 - 1
    return mean + more[kind], (variance + (more * dispersion)[kind]).clip(0)


def _solve(life: _Weights) -> tuple[Floats, Floats]:
    """(steps + 1, items) E[1 + N] and E[(1 + N)²], for a new item's failures N by each time."""
    counts, squares = np.ones((2, len(life.early) + 1, life.early.shape[1]))
    # Each time's unknown is on both sides of its equation, through lives shorter than a step.
    rest = 1 - life.early[0]
    for end in range(2, len(counts) + 1):
        failures = life.mean(counts[:end]) / rest
        counts[end - 1] += failures
        squares[end - 1] += 2 * failures
        squares[end - 1] += life.mean_square(counts[:end], squares[:end]) / rest
    return counts, squares


def _chances(hazards: Floats) -> Floats:
    """Those of failing between one age and the next, for items that have reached the first."""
    return np.asarray(-np.diff(np.expm1(hazards[0] - hazards), axis=0))


def _convolved(weights: Array, values: Array) -> Floats:
    """The sum of the first weight times the last value, the second times the one before, etc."""
    return np.asarray(np.einsum("ij,ij->j", weights[: len(values)], values[::-1]))
