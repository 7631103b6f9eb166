"""Signals that keep a timetable, such as a nightly job, when failures keep one too.

Referents at the same time of day show such a signal just as the cases do. What is left to test is
how closely the timetables agree: all cases are moved together, by each offset within the period.
"""

from collections.abc import Collection

import numpy as np
from scipy.special import rel_entr

from kingpost.failures.critical.design.cohort import Cohort
from kingpost.failures.critical.design.study import Design
from kingpost.failures.critical.inference.between.evidence import Evidence
from kingpost.failures.critical.inference.gain import Weights, best_splits
from kingpost.failures.critical.inference.stepwise import NEEDED
from kingpost.failures.exposures.features import NOW
from kingpost.runtime.arrays import Floats, Integers, at_most

_PUNCTUAL, _FEWEST = 0.25, 5  # the share and the number of the cases that keep one time, ± a row
_MOST_CASES, _MOST_OFFSETS = 100, 2000
_NEARLY = 0.75  # Offsets that do so well count against it, or a smooth cycle's peak would pass.
_ALIKE = 0.1  # of the variation that referents would have, were they not matched
_BY_CLOCK = "{:.0%} of failures come with it, but it cannot be told from the time of day or week"
_PUNCTUALLY = "it keeps a timetable, so anything else that happens then would look the same"


def keeps_time(design: Design, alpha: float) -> bool:
    """Whether many cases start at one moment of a period that is long enough for the test."""
    period, rows = design.sample.period, design.sample.referents[:, 0]
    if period < 2 / alpha or not design.outcome.exact_onsets:
        return False
    counts = np.bincount((design.timeline.position[rows] % period).astype(int))
    return bool(np.convolve(counts, np.ones(3)).max() >= max(_FEWEST, _PUNCTUAL * len(rows)))


def test_timetables(
    design: Design, components: Collection[int], alpha: float
) -> dict[int, Evidence]:
    """A max-T test of Berk and Jones's statistic, which is the best of all thresholds."""
    cases = at_most(_MOST_CASES, design.sample.referents[:, 0], np.random.default_rng(design.seed))
    reach = min(round(design.sample.period), _MOST_OFFSETS) // 2
    rows = design.timeline.shifted(cases, np.arange(-reach, reach)[:, None])
    found = design.each_component(_berk_jones, rows, "Comparing timetables", components)
    statistics = dict(zip(components, found, strict=True))
    null = np.max(list(statistics.values()), 0)
    p_values = {c: float(np.mean(null >= _NEARLY * own[reach])) for c, own in statistics.items()}
    return {c: Evidence(p, True, _PUNCTUALLY) for c, p in p_values.items() if p <= alpha}


def find_hidden(design: Design, cohort: Cohort, components: Collection[int]) -> dict[int, Evidence]:
    """Those that go with failures in the whole log, but never differ between case and referent."""
    shared = cohort, Weights.of(cohort.harm - cohort.harm.mean())
    shares = design.each_component(_hidden_share, shared, "Checking the clock", components)
    return {
        c: Evidence(np.nan, doubt=_BY_CLOCK.format(share))
        for c, share in zip(components, shares, strict=True)
        if share is not None
    }


def _berk_jones(design: Design, rows: Integers, component: int) -> Floats:
    """(offsets,) A component's best statistic, at (offsets, cases) rows."""
    shares, best = np.arange(rows.shape[1], 0, -1) / rows.shape[1], np.zeros(len(rows))
    for way in design.components[component].directions:
        ranks = np.sort(design.rank(way, NOW, rows.ravel()).reshape(rows.shape), axis=1)
        usual = (np.bincount(ranks.ravel())[::-1].cumsum()[::-1] / ranks.size)[ranks]
        usual = np.minimum(usual, shares)
        best = np.maximum(best, (rel_entr(shares, usual) + rel_entr(1 - shares, 1 - usual)).max(1))
    return best


def _hidden_share(design: Design, shared: tuple[Cohort, Weights], component: int) -> float | None:
    """The share of failures that come with a component, if referents hide it."""
    cohort, weights = shared
    gain, condition = max(best_splits(design, component, cohort.rows, weights, ()))
    if gain < 2 * NEEDED:
        return None
    referents: Integers = design.sample.referents[:: -(-len(design.sample.cases) // _MOST_CASES)]
    held = design.holds(condition, referents).mean(1)
    if not held.any() or held @ (1 - held) > _ALIKE * held.sum():
        return None
    return float(design.holds(condition, design.episodes.onsets).mean())
