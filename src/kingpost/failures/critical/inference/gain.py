"""How much of what a model leaves unexplained one condition would account for.

Failures are weighed by how much the model missed them, and controls by how much it feared them.
These overlap weights balance whatever the model uses. So a signal that only moves with the
model's components holds equally often in both, and one that adds something does not.
"""

import math
from typing import NamedTuple

import numpy as np

from kingpost.failures.exposures.features import Ranks
from kingpost.failures.timeline import Floats, Rows
from kingpost.kernels.jit import routine

_TALLIES = 4  # for each rank, so that in a run of one state no addition waits for the last


class Weights(NamedTuple):
    """(sample,) each, scaled so that a sum counts effective rows."""

    missed: Floats
    feared: Floats

    @classmethod
    def of(cls, residuals: Floats) -> "Weights":
        missed, feared = np.maximum(residuals, 0), np.maximum(-residuals, 0)
        # A failure that is all but explained must not be scaled back up to a whole one.
        return cls(missed * min(1.0, _kish_scale(missed)), feared * _kish_scale(feared))


def contrasts(ranks: Ranks, weights: Weights) -> list[tuple[float, int]]:
    """The best condition of each view: its gain and its least rank.

    The gain is the G statistic, on the scale of χ² with one degree of freedom.
    """
    gains, leasts = np.zeros(len(ranks)), np.full(len(ranks), 256)
    _best_cuts(ranks, *weights, np.empty((256, _TALLIES, 2)), gains, leasts)
    return list(zip(gains.tolist(), leasts.tolist(), strict=True))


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
def _best_cuts(
    ranks: Ranks, missed: Floats, feared: Floats, table: Floats, gains: Floats, leasts: Rows
) -> None:
    cases = controls = 0.0
    for i in range(missed.size):
        cases += missed[i]
        controls += feared[i]
    for view in range(len(ranks)):
        table[:] = 0
        for i, rank in enumerate(ranks[view]):
            if rank:
                table[rank, i % _TALLIES, 0] += missed[i]
                table[rank, i % _TALLIES, 1] += feared[i]
        hits = false_hits = 0.0
        for rank in range(255, 0, -1):
            more = 0.0
            for tally in range(_TALLIES):
                more += table[rank, tally, 0]
                false_hits += table[rank, tally, 1]
            if more:
                hits += more
                gain = g_statistic(hits, cases, false_hits, controls)
                if gain > gains[view]:
                    gains[view], leasts[view] = gain, rank
