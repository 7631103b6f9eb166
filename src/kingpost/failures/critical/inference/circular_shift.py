"""The circular-shift null: how often each condition holds at the cases, and at their shifts.

Conditions go through it in blocks of `LANES`. A block's table of clusters × shifts then fits
in the processor's cache, and a null replicate costs one vector addition a cluster.
"""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from kingpost.kernels.jit import kernel, part, routine
from kingpost.kernels.lanes import LANES, Pointer, aligned_zeros, if_less, lanes, lanes_in, largest
from kingpost.runtime.arrays import Codes, Floats, Integers, Singles

_GRADES = 32  # thresholds that are tried for a feature
_NEVER = 256
_FLAT = 1e-6  # of the squared mean: a smaller variance is rounding


class Ladder(NamedTuple):
    """The conditions of a direction: up to `_GRADES` for each feature, the strictest first."""

    features: Integers
    thresholds: Integers
    bars: Singles
    """(blocks × features, LANES) Each lane's threshold, or `_NEVER` if its feature is another."""


class Shifts(NamedTuple):
    """The cases' referents, and the random choices among them that make the null."""

    where: Integers
    """(cases, shifts) Places in the rows that were ranked. Shift 0 is the case."""
    limits: Integers
    """(clusters + 1,) where each cluster's cases begin."""
    picks: Codes
    """(replicates, clusters) the shift that each cluster takes."""


@lru_cache(maxsize=1024)
def ladder_of(tops: tuple[int, ...]) -> Ladder:
    """The conditions to try, for features with these highest ranks."""
    widths = [max(-(-top // _GRADES), 1) for top in tops]
    feature, threshold = np.array(
        [
            (feature, threshold)
            for feature, (top, width) in enumerate(zip(tops, widths, strict=True))
            for threshold in range(top - width + 1, 0, -width)
        ]
    ).T.copy()
    block, lane = np.divmod(np.arange(len(feature)), LANES)
    bars = aligned_zeros((block[-1] + 1) * len(tops), LANES)
    bars[:] = _NEVER
    bars[block * len(tops) + feature, lane] = threshold
    return Ladder(feature, threshold, bars)


def tally(ranks: Codes, ladder: Ladder, shifts: Shifts, weights: Floats, null: Singles) -> Singles:
    """(sets, 3, clusters, conditions) the weight at the cases, and its mean and variance.

    `weights` is (sets, cases). Each replicate's entry of `null` is raised to its best statistic.
    """
    clusters, blocks = len(shifts.limits) - 1, len(ladder.bars) // len(ranks)
    found = aligned_zeros(len(weights) * 3 * clusters * blocks, LANES)
    room = aligned_zeros(clusters * shifts.where.shape[1], LANES), aligned_zeros(3, LANES)
    _tally(ranks, ladder, shifts, weights, *room, found, null)
    return found.reshape(len(weights), 3, clusters, -1)[..., : len(ladder.features)]


@routine
def deviance(total: float, mean: float, variance: float) -> float:
    """The test statistic of a count above its mean: about -2 log p.

    Quasi-Poisson, so that rare and common conditions stand on one scale: about -2 log p.
    """
    if total <= mean or variance <= _FLAT * mean * mean:
        return 0.0
    return 2 * mean / variance * (total * math.log(total / mean) - total + mean)


@kernel
def deviances(totals: Floats) -> Floats:
    """`deviance` for each column of (3, any) totals, means and variances."""
    statistics = np.empty(totals.shape[1])
    for i in range(statistics.size):
        statistics[i] = deviance(totals[0, i], totals[1, i], totals[2, i])
    return statistics


@routine
def _tally(
    ranks: Codes,
    ladder: Ladder,
    shifts: Shifts,
    weights: Floats,
    table: Singles,
    sums: Singles,
    found: Singles,
    null: Singles,
) -> None:
    clusters, width = shifts.limits.size - 1, shifts.where.shape[1]
    blocks = len(ladder.bars) // len(ranks)
    totals, out = lanes_in(table), lanes_in(found)
    for which in range(len(weights)):
        for block in range(blocks):
            _count(ranks, ladder, block, shifts, weights[which], totals)
            means = variances = lanes(0)
            for cluster in range(clusters):
                first, mean, variance = cluster * width, lanes(0), lanes(0)
                for shift in range(first, first + width):
                    mean += totals[shift]
                mean /= width
                for shift in range(first, first + width):
                    variance += (totals[shift] - mean) * (totals[shift] - mean)
                variance /= width
                at = (3 * which * clusters + cluster) * blocks + block
                out[at] = totals[first]
                out[at + clusters * blocks] = mean
                out[at + 2 * clusters * blocks] = variance
                means += mean
                variances += variance
            lanes_in(sums)[1], lanes_in(sums)[2] = means, variances
            _raise_null(totals, width, shifts.picks, sums, null)


@part
def _count(
    ranks: Codes, ladder: Ladder, block: int, shifts: Shifts, weight: Floats, totals: Pointer
) -> None:
    """Fill (clusters × shifts) with the weight of the cases that meet each condition."""
    where, limits, _ = shifts
    width, features = where.shape[1], ladder.features[block * LANES : (block + 1) * LANES]
    for cluster in range(limits.size - 1):
        first = cluster * width
        for shift in range(width):
            totals[first + shift] = lanes(0)
        for feature in range(features[0], features[-1] + 1):
            bar, rank = lanes_in(ladder.bars)[block * len(ranks) + feature], ranks[feature]
            for case in range(limits[cluster], limits[cluster + 1]):
                if weight[case] > 0:
                    own, places = lanes(weight[case]), where[case]
                    for shift in range(width):
                        totals[first + shift] += if_less(
                            rank[np.uint64(places[shift])], bar, 0, own
                        )


@part
def _raise_null(totals: Pointer, width: int, picks: Codes, sums: Singles, null: Singles) -> None:
    """Raise each replicate's entry of `null` to the best statistic of one block.

    `sums` has room for a replicate's totals, then their means and variances.
    """
    mean, variance = lanes_in(sums)[1], lanes_in(sums)[2]
    precision = if_less(_FLAT * mean * mean, variance, 1 / variance, 0)
    for replicate in range(len(picks)):
        total, picked = lanes(0), picks[replicate]
        for cluster in range(picked.size):
            total += totals[cluster * width + picked[cluster]]
        excess = if_less(total, mean, 0, total - mean)
        # The deviance is below the squared z-score, which spares most logarithms.
        if largest(excess * excess * precision) > null[replicate]:
            lanes_in(sums)[0] = total
            for lane in range(LANES):
                own, usual, spread = (
                    np.float64(sums[0, lane]),
                    np.float64(sums[1, lane]),
                    np.float64(sums[2, lane]),
                )
                if (own - usual) * abs(own - usual) > null[replicate] * spread:
                    null[replicate] = max(null[replicate], deviance(own, usual, spread))
