"""How firm each verdict is, and how large a cause could have been missed."""

import numpy as np

from kingpost.failures.critical.design.study import Design
from kingpost.failures.critical.inference.circular_shift import deviance, deviances
from kingpost.failures.critical.inference.gain import g_statistic
from kingpost.failures.critical.inference.stepwise import Subset, unexplained
from kingpost.failures.critical.inference.verdicts import (
    BYSTANDER,
    CRITICAL,
    DEFAULT_ALPHA,
    NO_EVIDENCE,
    VICTIM,
    Selection,
)
from kingpost.runtime.arrays import Floats, Integers

_RESAMPLES = 200
_USUAL_UNAVAILABILITY = 0.05  # of the component for which the detection limit is stated


def bootstrap(design: Design, selection: Selection) -> Floats:
    """(components, 3) How often each verdict stands, and a 90% range of the test's statistic.

    The clusters of cases are redrawn. Each component's condition and BART's weights are kept.
    """
    clusters, rng = design.sample.cluster[-1] + 1, np.random.default_rng(design.seed)
    counts = rng.multinomial(clusters, np.full(clusters, 1 / clusters), _RESAMPLES)
    grouped, found = {c for group in selection.groups for c in group.members}, []
    redrawn = [deviances(own.by_cluster @ counts.T) for own in selection.test.findings]
    passing = [
        c
        for c, own in enumerate(redrawn)
        if c not in grouped and own.max() >= selection.test.threshold
    ]
    shared = selection.subset, counts
    gains = dict(
        zip(passing, design.each_component(_gains, shared, "Resampling", passing), strict=True)
    )
    for c, (verdict, statistics) in enumerate(zip(selection.verdicts, redrawn, strict=True)):
        critical = moves = statistics >= selection.test.threshold
        if after := selection.aftermath:
            moves = moves | (deviances(after.findings[c].by_cluster @ counts.T) >= after.threshold)
        if c in gains:
            critical = critical & (gains[c] >= selection.subset.needed[c])
        stands = {
            CRITICAL: critical,
            BYSTANDER: moves & ~critical,
            VICTIM: moves,
            NO_EVIDENCE: ~moves,
        }
        found.append([np.mean(stands.get(verdict, True)), *np.quantile(statistics, [0.05, 0.95])])
    table = np.array(found)
    table[list(selection.elsewhere)] = np.nan
    return table


def _gains(design: Design, shared: tuple[Subset, Integers], component: int) -> Floats:
    subset, counts = shared
    sample, (case, control) = design.sample, subset.without(component)
    holds = design.holds(subset.splits[component].condition, sample.rows)
    hits, cases = (
        counts @ np.bincount(sample.cluster, w[sample.cases]) for w in (case * holds, case)
    )
    controls = float(control @ holds), float(control.sum())
    return np.array([g_statistic(*pair, *controls) for pair in zip(hits, cases, strict=True)])


def detection_limit(design: Design, selection: Selection) -> int | None:
    """The fewest episodes that a further component must lie behind to stand out from the null."""
    episodes = design.episodes.independent
    left = selection.subset.weights[None].case.sum() / unexplained(design, None).case.sum()
    shifts = np.mean([len(set(rows)) for rows in design.sample.referents[:100].tolist()])
    chance = max(_USUAL_UNAVAILABILITY, 1 / shifts)
    # With few episodes the null's own threshold is low, as ties are everywhere.
    threshold = max(selection.test.threshold, 2 * np.log(len(design.components) / DEFAULT_ALPHA))
    for caused in range(1, episodes + 1):
        count = min(episodes, caused + left * episodes)
        mean = chance * count
        if deviance(caused + chance * (count - caused), mean, mean * (1 - chance)) > threshold:
            return caused
    return None
