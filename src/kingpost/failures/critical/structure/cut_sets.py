"""The combinations of critical components that bring the system down.

An *element* is a component, or a group that fails together. A cut set is a set of elements.
"""

from collections import Counter
from dataclasses import dataclass
from itertools import combinations, product
from typing import NamedTuple

import numpy as np
from scipy.special import bdtrc

from kingpost.failures.outcome import Episodes
from kingpost.failures.timeline import Timeline
from kingpost.runtime.arrays import Flags, Integers

SURE = 0.5
"""A combination that brings the system down less often than this only raises the risk."""
# Surest first, or a subset of a cut set would pass for a weak cause.
_CHANCES = 0.9, SURE, 0.2, 0.0
_LARGEST, _MOST_AT_ONCE = 4, 12  # elements in a cut set, and at one onset: these bound the time
_LEVEL = 0.01  # of the binomial tests, shared among the candidates


@dataclass(frozen=True, eq=False)
class Element:
    """A basic event of the fault tree: a component, or a group that fails together."""

    members: tuple[int, ...]
    abnormal: Flags
    """(rows,)"""
    delay: int
    """The rows that may pass before the system follows it down."""


class CutSet(NamedTuple):
    """Elements that together bring the system down, or raise its risk."""

    elements: tuple[int, ...]
    components: list[int]
    """Those of its elements, in the log's order."""
    occasions: int
    """How often it formed while nothing else held the system down."""
    chance: float
    """The share of those on which the system failed."""
    attributable: float
    """The share of failures during it that would not have happened anyway."""


def find_cut_sets(elements: list[Element], timeline: Timeline, episodes: Episodes) -> list[CutSet]:
    """Greedily find cut sets, smallest first, by a binomial test on the failures left over."""
    rows_of = [np.flatnonzero(element.abnormal) for element in elements]
    # The rows at risk, and the onsets, in which no cut set that has been found holds.
    left, onsets, found = timeline.at_risk(episodes.down).copy(), episodes.onsets, list[CutSet]()
    for least_chance, size in product(_CHANCES, range(1, _LARGEST + 1)):
        before = None
        while before != len(found):
            before, candidates, count = len(found), _candidates(elements, onsets, size), left.sum()
            for candidate in candidates:
                rows = min((rows_of[e] for e in candidate), key=len)
                rows = rows[np.all([elements[e].abnormal[rows] for e in candidate], 0)]
                exposed, hits = left[rows].sum(), np.sum(left[rows] & episodes.down[rows])
                elsewhere = (len(onsets) - hits + 0.5) / (count - exposed + 1)
                if hits < 2 or bdtrc(hits - 1, exposed, elsewhere) > _LEVEL / len(candidates):
                    continue
                starts = rows[timeline.begin_runs(rows) & left[rows]]
                ends = starts + max(elements[e].delay for e in candidate)
                failed = np.searchsorted(onsets, ends, "right") > np.searchsorted(onsets, starts)
                if (chance := failed.sum() / max(len(starts), 1)) >= least_chance:
                    components = sorted(c for e in candidate for c in elements[e].members)
                    attributable = 1 - elsewhere * exposed / hits
                    found.append(CutSet(candidate, components, len(starts), chance, attributable))
                    left[rows] = False
                    onsets, count = onsets[left[onsets]], count - exposed
    return [cut for cut in found if not any(_makes_redundant(other, cut) for other in found)]


def _candidates(elements: list[Element], onsets: Integers, size: int) -> list[tuple[int, ...]]:
    """The combinations that hold at two onsets or more, the commonest first."""
    counts: Counter[tuple[int, ...]] = Counter()
    for abnormal in np.transpose([element.abnormal[onsets] for element in elements]):
        counts.update(combinations(np.flatnonzero(abnormal)[:_MOST_AT_ONCE].tolist(), size))
    return [candidate for candidate, count in counts.most_common() if count >= 2]


def _makes_redundant(part: CutSet, whole: CutSet) -> bool:
    """Whether `part` is a subset of `whole` with at least half its chance of failure."""
    return {*part.elements} < {*whole.elements} and part.chance >= whole.chance / 2
