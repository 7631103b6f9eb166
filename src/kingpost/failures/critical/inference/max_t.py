"""The test that carries the guarantee: are failures' starts special among their referents?

Under the null, each cluster of starts could as well have fallen on any of its rotations. A
component's statistic is the best of all its conditions, and is compared with the best of all
components under random rotations, stepping down (Westfall and Young). Totals add over clusters,
so a null replicate costs a few additions and no refit.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from kingpost.failures.critical.inference.circular_shift import (
    Rotations,
    ladder_of,
    strongest,
    tally,
)
from kingpost.failures.critical.inference.selection import Inquiry, batches
from kingpost.failures.exposures.features import Condition, top_rank
from kingpost.failures.timeline import Floats, Moments, Rows, Timeline
from kingpost.kernels.lanes import Singles
from kingpost.runtime.cluster import Bulk
from kingpost.runtime.parallel import run_tasks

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


@dataclass(frozen=True, eq=False)
class _Setup(Bulk):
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
) -> Test:
    """Look `delay` rows after each start and each referent.

    `weights` is (sets, anchors) for a component, or under None for all others. A component's own
    weights must come from a model that has not seen it.
    """
    rows, where = np.unique(inquiry.study.referents, return_inverse=True)
    setup = _Setup(timeline.moments(timeline.shifted(rows, delay)), where, weights)
    shape = inquiry.study.cluster[-1] + 1, where.shape[1]
    rng = np.random.default_rng(inquiry.seed)
    null = np.empty((len(inquiry.sides), 0), np.float32)
    for replicates in sorted({min(round(stage / alpha), _MOST_REPLICATES) for stage in _STAGES}):
        picks = rng.integers(shape[1], size=(replicates - null.shape[1], shape[0]), dtype=np.uint8)
        tasks = batches(len(inquiry.sides))
        done = run_tasks(_test_batch, (inquiry, setup, picks), tasks, label="Drawing the null")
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


def step_down(observed: Floats, null: Singles) -> Floats:
    """Max-T adjusted p-values, from (components,) and (components, replicates)."""
    order = np.argsort(observed, kind="stable")
    beaten = np.maximum.accumulate(null[order]) >= observed[order, None] * (1 - 1e-4)
    p_values = np.empty(len(observed))
    p_values[order] = np.maximum.accumulate(((beaten.sum(1) + 1) / (null.shape[1] + 1))[::-1])[::-1]
    return p_values


def _test_batch(
    shared: tuple[Inquiry, _Setup, NDArray[np.uint8]], batch: range
) -> list[tuple[Finding, Singles]]:
    inquiry, setup, picks = shared
    limits = np.searchsorted(inquiry.study.cluster, np.arange(picks.shape[1] + 1))
    rotations = Rotations(setup.where, limits, picks)
    return [_test_component(inquiry, setup, rotations, component) for component in batch]


def _test_component(
    inquiry: Inquiry, setup: _Setup, rotations: Rotations, component: int
) -> tuple[Finding, Singles]:
    null, findings = np.zeros(len(rotations.picks), np.float32), []
    weights = setup.weights.get(component, setup.weights[None])
    for side in inquiry.sides[component]:
        ranks = inquiry.look(side, setup.moments)
        ladder = ladder_of(tuple(top_rank(side, view) for view in range(len(ranks))))
        tallies = tally(ranks, ladder, rotations, weights, null)
        if inquiry.study.at_ends:
            for weight, by_cluster in zip(weights, tallies, strict=True):
                sizes = np.bincount(inquiry.study.cluster, weight).astype(float)
                by_cluster[2] *= _overdispersion(by_cluster.astype(float), sizes)
        statistic, which, best = strongest(tallies)
        condition = Condition(side, int(ladder.views[best]), int(ladder.leasts[best]))
        findings.append(Finding(statistic, condition, tallies[which, ..., best].astype(float)))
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
