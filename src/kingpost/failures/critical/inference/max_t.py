"""The test that carries the guarantee: are the cases special among their referents?

Under the circular-shift null, each cluster of cases could as well have fallen on any of its shifts.
A component's statistic is the best of all its conditions. It is compared with the best of all
components under random shifts, stepping down: the max-T of Westfall and Young (1993).
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from kingpost.failures.critical.design.study import Design
from kingpost.failures.critical.inference.circular_shift import Shifts, deviances, ladder_of, tally
from kingpost.failures.exposures.features import Condition, list_features, top_rank
from kingpost.runtime.arrays import Array, Codes, Floats, Integers, Singles
from kingpost.runtime.cluster import Bulk

_STAGES = 25, 100, 400  # replicates, in units of 1 / α
_MOST_REPLICATES = 20_000
_SETTLED = 3.3  # standard errors from α: more replicates overturn such a p-value once in 1,000


class Finding(NamedTuple):
    """A component's most telling condition."""

    statistic: float
    condition: Condition
    by_cluster: Floats
    """(3, clusters) Its weighted count at the cases, then that count's mean and variance."""


class MaxT(NamedTuple):
    """The outcome of the test, for each component."""

    findings: list[Finding]
    p_values: Floats
    """Adjusted for all components and all their conditions."""
    threshold: float
    """The statistic that some unrelated component reaches in a share α of logs."""
    replicates: int

    def passed(self, alpha: float) -> list[int]:
        return [int(c) for c in np.flatnonzero(self.p_values <= alpha)]


@dataclass(frozen=True, eq=False)
class _Setup(Bulk):
    rows: Integers
    where: Integers
    """(cases, shifts) Places in `rows`."""
    lookbacks: tuple[int, ...]
    weights: Mapping[int | None, Floats]


def max_t_test(
    design: Design, weights: Mapping[int | None, Floats], alpha: float, delay: int = 0
) -> MaxT:
    """Test the rows up to each case or, given a `delay`, so many rows after it.

    `weights` is (sets, sample) for a component, or under None for all others. A component's own
    weights must come from a model that has not seen it.
    """
    sample, rng = design.sample, np.random.default_rng(design.seed)
    rows, where = np.unique(sample.referents, return_inverse=True)
    weights = {c: own.take(sample.cases, axis=1) for c, own in weights.items()}
    lookbacks = (delay,) if delay else sample.lookbacks
    setup = _Setup(design.timeline.shifted(rows, delay), where, lookbacks, weights)
    null = np.empty((len(design.components), 0), np.float32)
    for replicates in sorted({min(round(stage / alpha), _MOST_REPLICATES) for stage in _STAGES}):
        shape = replicates - null.shape[1], sample.cluster[-1] + 1
        picks = rng.integers(where.shape[1], size=shape, dtype=np.uint8)
        done = design.each_component(_test_component, (setup, picks), "Drawing the null")
        findings, null = [one for one, _ in done], np.hstack([null, [more for _, more in done]])
        p_values = step_down(np.array([finding.statistic for finding in findings]), null)
        if np.all(np.abs(p_values - alpha) > _SETTLED * np.sqrt(alpha * (1 - alpha) / replicates)):
            break
    others = (p_values > alpha) | (p_values <= alpha).all()
    best = null.max(0, initial=0, where=others[:, None])
    return MaxT(findings, p_values, float(np.quantile(best, 1 - alpha)), replicates)


def step_down(observed: Floats, null: Array) -> Floats:
    """Max-T adjusted p-values, from (components,) and (components, replicates)."""
    order = np.argsort(observed, kind="stable")
    beaten, best = np.empty(len(order)), np.full(null.shape[1], -np.inf)
    for place, component in enumerate(order):  # Row by row, as the null may fill much memory.
        np.maximum(best, null[component], out=best)
        beaten[place] = np.count_nonzero(best >= observed[component] * (1 - 1e-4))
    p_values = np.empty(len(observed))
    p_values[order] = np.maximum.accumulate(((beaten + 1) / (null.shape[1] + 1))[::-1])[::-1]
    return p_values


def _test_component(
    design: Design, shared: tuple[_Setup, Codes], component: int
) -> tuple[Finding, Singles]:
    """A component's finding, and (replicates,) its best statistic under each replicate."""
    (setup, picks), cluster = shared, design.sample.cluster
    shifts = Shifts(setup.where, np.searchsorted(cluster, np.arange(picks.shape[1] + 1)), picks)
    weights, features = (
        setup.weights.get(component, setup.weights[None]),
        list_features(setup.lookbacks),
    )
    null, findings = np.zeros(len(picks), np.float32), []
    for direction in design.components[component].directions:
        ladder = ladder_of(tuple(top_rank(direction, feature) for feature in features))
        tallies = tally(
            design.ranks(direction, setup.rows, setup.lookbacks), ladder, shifts, weights, null
        )
        if design.sample.at_ends:
            for weight, by_cluster in zip(weights, tallies, strict=True):
                by_cluster[2] *= _overdispersion(
                    by_cluster.astype(float), np.bincount(cluster, weight)
                )
        statistics = deviances(np.hstack(list(tallies.sum(2, dtype=float))))
        which, best = divmod(int(statistics.argmax()), len(ladder.features))
        condition = Condition(
            direction, features[ladder.features[best]], int(ladder.thresholds[best])
        )
        findings.append(
            Finding(statistics.max(), condition, tallies[which, ..., best].astype(float))
        )
    return max(findings, key=lambda finding: finding.statistic), null


def _overdispersion(by_cluster: Floats, sizes: Array) -> Floats:
    """(conditions,) how much more the clusters differ than the shifts say.

    A slow signal strays further from a window's mean at its edge than in its middle.
    """
    observed, mean, variance = by_cluster
    excess = observed - mean
    excess -= np.outer(sizes / sizes.sum(), excess.sum(0))
    ratio = np.square(excess).sum(0) * len(sizes) / max(len(sizes) - 3, 1)
    pooled = ratio.sum() / (variance.sum() or 1)
    return np.asarray(np.maximum(ratio / variance.sum(0).clip(1e-12), max(pooled, 1)))
