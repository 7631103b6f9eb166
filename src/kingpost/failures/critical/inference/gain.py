"""The gain of a condition: how much it would account for of what a model leaves unexplained.

A case is weighed by how far the model fell short of predicting it, and a control by how likely the
model thought it to be a case. These overlap weights (Li, Morgan and Zaslavsky 2018) balance
whatever the model uses. So a signal that only moves with the model's components holds equally often
in both, and one that adds something does not.
"""

import math
from typing import NamedTuple

import numpy as np

from kingpost.failures.critical.design.study import Design
from kingpost.failures.exposures.features import Condition, list_features
from kingpost.kernels.jit import routine
from kingpost.runtime.arrays import Codes, Floats, Integers

_TALLIES = 4  # for each rank, so that in a run of one state no addition waits for the last


class Weights(NamedTuple):
    """(sample,) each, scaled so that a sum counts effective rows."""

    case: Floats
    control: Floats

    @classmethod
    def of(cls, residuals: Floats) -> "Weights":
        case, control = np.maximum(residuals, 0), np.maximum(-residuals, 0)
        # A case that is all but explained must not be scaled back up to a whole one.
        return cls(case * min(1.0, _kish_scale(case)), control * _kish_scale(control))


class Split(NamedTuple):
    """A condition with its gain: the G statistic, which is χ² with one degree of freedom."""

    gain: float
    condition: Condition


def best_splits(
    design: Design, component: int, rows: Integers, weights: Weights, lookbacks: tuple[int, ...]
) -> list[Split]:
    """The best threshold of each feature, in each of the component's directions."""
    splits, features = list[Split](), list_features(lookbacks)
    for direction in design.components[component].directions:
        gains, thresholds = np.zeros(len(features)), np.full(len(features), 256)
        ranks = design.ranks(direction, rows, lookbacks)
        _best_cuts(ranks, *weights, np.empty((256, _TALLIES, 2)), gains, thresholds)
        for gain, feature, threshold in zip(
            gains.tolist(), features, thresholds.tolist(), strict=True
        ):
            splits.append(Split(gain, Condition(direction, feature, threshold)))
    return splits


def _kish_scale(weights: Floats) -> float:
    return float(weights.sum() / (np.square(weights).sum() or 1))


@routine
def g_statistic(hits: float, cases: float, false_hits: float, controls: float) -> float:
    """The G statistic of a 2 × 2 table; zero unless hits are commoner in the cases."""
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
    ranks: Codes, case: Floats, control: Floats, table: Floats, gains: Floats, thresholds: Integers
) -> None:
    cases = controls = 0.0
    for i in range(case.size):
        cases += case[i]
        controls += control[i]
    for feature in range(len(ranks)):
        table[:] = 0
        for i, rank in enumerate(ranks[feature]):
            if rank:
                table[rank, i % _TALLIES, 0] += case[i]
                table[rank, i % _TALLIES, 1] += control[i]
        hits = false_hits = 0.0
        for rank in range(255, 0, -1):
            more = 0.0
            for tally in range(_TALLIES):
                more += table[rank, tally, 0]
                false_hits += table[rank, tally, 1]
            if more:
                hits += more
                gain = g_statistic(hits, cases, false_hits, controls)
                if gain > gains[feature]:
                    gains[feature], thresholds[feature] = gain, rank
