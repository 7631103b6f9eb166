"""The test that carries the guarantee: are failures' starts special among their referents?

Under the null, each cluster of starts could as well have fallen on any of its rotations. A
component's statistic is the best of all its conditions, and is compared with the best of all
components under random rotations, stepping down (Westfall and Young). Totals add over clusters,
so a null replicate costs a few additions and no refit.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from kingpost.critical.search import Inquiry, batches
from kingpost.critical.timeline import Floats, Moments, Rows, Timeline
from kingpost.critical.views import Condition, Ranks, top_rank
from kingpost.jit import kernel, routine
from kingpost.parallel import run_tasks

_GRADES = 32
_STAGES = 25, 100, 400  # replicates, in units of 1 / α
_MOST_REPLICATES = 20_000


class Finding(NamedTuple):
    """A component's most telling condition."""

    statistic: float
    condition: Condition
    by_cluster: Floats
    """(3, clusters) its weighted count at the starts; and the mean and variance under rotation."""


@dataclass(frozen=True, eq=False)
class Test:
    findings: list[Finding]
    p_values: Floats
    """Adjusted for all components and all their conditions."""
    threshold: float
    """The statistic that an unrelated component reaches in a share α of logs."""
    replicates: int


class _Setup(NamedTuple):
    inquiry: Inquiry
    moments: Moments
    where: Rows
    """(anchors, rotations) into `moments`"""
    weights: Mapping[int | None, Floats]


def rotation_test(
    inquiry: Inquiry,
    timeline: Timeline,
    delay: int,
    weights: Mapping[int | None, Floats],
    alpha: float,
    jobs: int | None,
) -> Test:
    """Look `delay` rows after each start and each referent.

    `weights` is (sets, anchors) for a component, or under None for all others. A component's own
    weights must come from a model that has not seen it.
    """
    rows, where = np.unique(inquiry.study.referents, return_inverse=True)
    setup = _Setup(inquiry, timeline.moments(timeline.shifted(rows, delay)), where, weights)
    shape = inquiry.study.cluster[-1] + 1, where.shape[1]
    rng = np.random.default_rng(inquiry.seed)
    null = np.empty((len(inquiry.sides), 0), np.float32)
    for replicates in sorted({min(round(stage / alpha), _MOST_REPLICATES) for stage in _STAGES}):
        picks = rng.integers(shape[1], size=(replicates - null.shape[1], shape[0]), dtype=np.uint8)
        tasks = [(batch, picks) for batch in batches(len(inquiry.sides))]
        done = run_tasks(_test_batch, setup, tasks, jobs=jobs, label="Drawing the null")
        findings, more = zip(*(one for batch in done for one in batch), strict=True)
        null = np.hstack([null, more])
        observed = np.array([finding.statistic for finding in findings])
        p_values = step_down(observed, null)
        # Stop once more replicates would overturn a verdict less than once in a thousand times.
        if np.all(np.abs(p_values - alpha) > 3.3 * np.sqrt(alpha * (1 - alpha) / null.shape[1])):
            break
    others = null[p_values > alpha] if (p_values > alpha).any() else null
    return Test(
        list(findings), p_values, float(np.quantile(others.max(0), 1 - alpha)), null.shape[1]
    )


def step_down(observed: Floats, null: NDArray[np.float32]) -> Floats:
    """Max-T adjusted p-values, from (components,) and (components, replicates)."""
    order = np.argsort(observed, kind="stable")
    beaten = np.maximum.accumulate(null[order]) >= observed[order, None] * (1 - 1e-4)
    p_values = np.empty(len(observed))
    p_values[order] = np.maximum.accumulate(((beaten.sum(1) + 1) / (null.shape[1] + 1))[::-1])[::-1]
    return p_values


def _test_batch(
    setup: _Setup, task: tuple[range, NDArray[np.uint8]]
) -> list[tuple[Finding, NDArray[np.float32]]]:
    return [_test_component(setup, component, task[1]) for component in task[0]]


def _test_component(
    setup: _Setup, component: int, picks: NDArray[np.uint8]
) -> tuple[Finding, NDArray[np.float32]]:
    inquiry, moments, where, weights = setup
    null, findings = np.zeros(len(picks), np.float32), []
    for side in inquiry.sides[component]:
        ranks = inquiry.look(side, moments)
        tops = np.array([top_rank(side, view) for view in range(len(ranks))])
        widths = np.maximum(-(-tops // _GRADES), 1)
        conditions = [
            Condition(side, view, least)
            for view, (top, width) in enumerate(zip(tops.tolist(), widths.tolist(), strict=True))
            for least in range(top - width + 1, 0, -width)
        ]
        # Each rank's slot is the strictest condition that it meets; past the last if none.
        slots = np.full((len(ranks), 256), len(conditions), np.int32)
        for slot, (_, view, least) in reversed(list(enumerate(conditions))):
            slots[view, least:] = slot
        views = np.array([condition.view for condition in conditions])
        for weight in weights.get(component, weights[None]):
            totals = np.zeros((picks.shape[1], where.shape[1], len(conditions) + 1), np.float32)
            _count(ranks, where, inquiry.study.cluster, weight, slots, views, totals)
            by_cluster = np.array([totals[:, 0], totals.mean(1), totals.var(1)], float)[..., :-1]
            _, mean, variance = by_cluster.sum(1)
            _raise_null(totals, mean, variance, picks, np.empty(len(conditions), np.float32), null)
            if inquiry.study.at_ends:
                sizes = np.bincount(inquiry.study.cluster, weight).astype(float)
                by_cluster[2] *= _overdispersion(by_cluster, sizes)
            statistics = deviances(by_cluster.sum(1))
            best = int(np.argmax(statistics))
            findings.append(
                Finding(float(statistics[best]), conditions[best], by_cluster[..., best].copy())
            )
    return max(findings, key=lambda finding: finding.statistic), null


def _overdispersion(by_cluster: Floats, sizes: Floats) -> Floats:
    """(conditions,) how much more the clusters differ than the rotations say.

    A slow signal strays further from a window's mean at its edge than in its middle.
    """
    observed, mean, variance = by_cluster
    excess = observed - mean
    excess -= np.outer(sizes / sizes.sum(), excess.sum(0))
    ratio = np.square(excess).sum(0) * len(sizes) / max(len(sizes) - 3, 1)
    pooled = ratio.sum() / (variance.sum() or 1)
    return np.asarray(np.maximum(ratio / variance.sum(0).clip(1e-12), max(pooled, 1)))


@routine
def deviance(total: float, mean: float, variance: float) -> float:
    """Quasi-Poisson, so that rare and common conditions stand on one scale: about -2 log p."""
    if total <= mean or variance <= 1e-6 * mean * mean:
        return 0.0
    return 2 * mean / variance * (total * math.log(total / mean) - total + mean)


@kernel
def deviances(totals: Floats) -> Floats:
    """From (3, any) totals, means and variances."""
    statistics = np.empty(totals.shape[1])
    for i in range(statistics.size):
        statistics[i] = deviance(totals[0, i], totals[1, i], totals[2, i])
    return statistics


@routine
def _count(
    ranks: Ranks,
    where: Rows,
    cluster: Rows,
    weight: Floats,
    slots: NDArray[np.int32],
    views: Rows,
    totals: NDArray[np.float32],
) -> None:
    """Fill (clusters, rotations, conditions) with the weight of the anchors that meet each."""
    for anchor in range(where.shape[0]):
        if weight[anchor] > 0:
            for view in range(ranks.shape[0]):
                for turn in range(where.shape[1]):
                    slot = slots[view, ranks[view, where[anchor, turn]]]
                    totals[cluster[anchor], turn, slot] += weight[anchor]
    for group in range(totals.shape[0]):
        for slot in range(1, views.size):
            if views[slot] == views[slot - 1]:
                for turn in range(totals.shape[1]):
                    totals[group, turn, slot] += totals[group, turn, slot - 1]


@routine
def _raise_null(
    totals: NDArray[np.float32],
    mean: Floats,
    variance: Floats,
    picks: NDArray[np.uint8],
    total: NDArray[np.float32],
    null: NDArray[np.float32],
) -> None:
    """Raise each replicate's entry of `null` to the best statistic among these conditions."""
    for replicate in range(picks.shape[0]):
        total[:] = 0
        for group in range(picks.shape[1]):
            picked = totals[group, picks[replicate, group]]
            for slot in range(total.size):
                total[slot] += picked[slot]
        for slot in range(total.size):
            excess = total[slot] - mean[slot]
            # The deviance is below the squared z-score, which spares most logarithms.
            if excess * abs(excess) > null[replicate] * variance[slot]:
                statistic = deviance(float(total[slot]), mean[slot], variance[slot])
                null[replicate] = max(null[replicate], statistic)
