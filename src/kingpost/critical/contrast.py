"""How much of what a model leaves unexplained one condition would account for.

Failures are weighed by how much the model missed them, and controls by how much it feared them.
These overlap weights balance whatever the model uses. So a signal that only moves with the
model's components holds equally often in both, and one that adds something does not.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from kingpost.critical.timeline import Floats
from kingpost.critical.views import Ranks
from kingpost.jit import routine


class Weights(NamedTuple):
    """(sample,) each, scaled so that a sum counts effective rows."""

    missed: Floats
    feared: Floats

    @classmethod
    def of(cls, residuals: Floats) -> "Weights":
        missed, feared = np.maximum(residuals, 0), np.maximum(-residuals, 0)
        # A failure that is all but explained must not be scaled back up to a whole one.
        return cls(missed * min(1.0, _kish_scale(missed)), feared * _kish_scale(feared))


class Contrast(NamedTuple):
    gain: float
    """The G statistic, on the scale of χ² with one degree of freedom."""
    least: int
    """The least rank of the condition that has it."""


def contrasts(ranks: Ranks, weights: Weights) -> list[Contrast]:
    """The best condition of each view."""
    table = np.empty((2, 257))
    return [Contrast(*_best_cut(view, *weights, table)) for view in ranks]


def _kish_scale(weights: Floats) -> float:
    return float(weights.sum() / (np.square(weights).sum() or 1))


@routine
def g_statistic(hits: float, cases: float, false_hits: float, controls: float) -> float:
    """For a condition that holds more often in cases than in controls; otherwise zero."""
    if hits * controls <= false_hits * cases:
        return 0.0
    share = (hits + false_hits) / (cases + controls)
    total = 0.0
    for count, expected in (
        (hits, cases * share),
        (cases - hits, cases * (1 - share)),
        (false_hits, controls * share),
        (controls - false_hits, controls * (1 - share)),
    ):
        if count > 1e-9 and expected > 0:
            total += 2 * count * math.log(count / expected)
    return total


@routine
def _best_cut(
    ranks: Ranks, missed: Floats, feared: Floats, table: NDArray[np.float64]
) -> tuple[float, int]:
    table[:] = 0
    for i in range(ranks.size):
        if ranks[i]:
            table[0, ranks[i]] += missed[i]
            table[1, ranks[i]] += feared[i]
    cases = controls = 0.0
    for i in range(ranks.size):
        cases += missed[i]
        controls += feared[i]
    best, least, hits, false_hits = 0.0, 256, 0.0, 0.0
    for rank in range(255, 0, -1):
        hits += table[0, rank]
        false_hits += table[1, rank]
        if table[0, rank]:
            gain = g_statistic(hits, cases, false_hits, controls)
            if gain > best:
                best, least = gain, rank
    return best, least
