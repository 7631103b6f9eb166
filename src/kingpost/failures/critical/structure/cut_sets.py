"""The combinations of critical components that bring the system down.

An *element* is a component, or a group that fails together. A cut set is a set of elements.
"""

from collections import Counter
from dataclasses import dataclass
from itertools import combinations
from typing import NamedTuple

import numpy as np
from scipy.special import bdtrc

from kingpost.failures.outcome import Episodes
from kingpost.failures.timeline import Timeline
from kingpost.runtime.arrays import Flags, Integers

_LARGEST = 4
_MOST_AT_ONCE = 12
# Sure combinations are taken first, so that a part of one is not mistaken for a weak cause.
SURE = 0.5
_CHANCES = 0.9, SURE, 0.2, 0.0


@dataclass(frozen=True, eq=False)
class Element:
    members: tuple[int, ...]
    abnormal: Flags
    """(rows,)"""
    delay: int
    """The rows that may pass before the system follows it down."""


class CutSet(NamedTuple):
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
    """Take, smallest first, the combinations that hold at more failures than chance allows."""
    search = _Search(elements, timeline, episodes)
    found: list[CutSet] = []
    for least_chance in _CHANCES:
        for size in range(1, _LARGEST + 1):
            before = None
            while before != len(found):
                before, candidates = len(found), search.candidates(size)
                for candidate in candidates:
                    cut = search.assess(candidate, 0.01 / len(candidates))
                    if cut and cut.chance >= least_chance:
                        search.accept(candidate)
                        found.append(cut)
    return [cut for cut in found if not any(_makes_redundant(other, cut) for other in found)]


def _makes_redundant(part: CutSet, whole: CutSet) -> bool:
    return {*part.elements} < {*whole.elements} and part.chance >= whole.chance / 2


class _Search:
    def __init__(self, elements: list[Element], timeline: Timeline, episodes: Episodes) -> None:
        self.elements, self.timeline, self.down = elements, timeline, episodes.down
        self.rows = [np.flatnonzero(element.abnormal) for element in elements]
        self.open = timeline.at_risk(episodes.down).copy()
        """The rows at risk in which no accepted cut set holds."""
        self.onsets = episodes.onsets
        self.open_count = int(self.open.sum())

    def candidates(self, size: int) -> list[tuple[int, ...]]:
        counts: Counter[tuple[int, ...]] = Counter()
        abnormal = np.array([element.abnormal[self.onsets] for element in self.elements])
        for pattern in abnormal.T if self.elements else ():
            counts.update(combinations(np.flatnonzero(pattern)[:_MOST_AT_ONCE].tolist(), size))
        return [candidate for candidate, count in counts.most_common() if count >= 2]

    def assess(self, candidate: tuple[int, ...], level: float) -> CutSet | None:
        rows = self._holding(candidate)
        exposed = rows[self.open[rows]]
        hits = int(self.down[exposed].sum())
        elsewhere = (len(self.onsets) - hits + 0.5) / (self.open_count - len(exposed) + 1)
        if hits < 2 or bdtrc(hits - 1, len(exposed), elsewhere) > level:
            return None
        starts = rows[self.timeline.begin_runs(rows)]
        starts = starts[self.open[starts]]
        delay = max(self.elements[e].delay for e in candidate)
        failures = np.searchsorted(self.onsets, starts + delay, "right") > np.searchsorted(
            self.onsets, starts
        )
        chance = float(failures.mean()) if len(starts) else 0.0
        components = sorted(c for e in candidate for c in self.elements[e].members)
        return CutSet(
            candidate, components, len(starts), chance, 1 - elsewhere * len(exposed) / hits
        )

    def accept(self, candidate: tuple[int, ...]) -> None:
        rows = self._holding(candidate)
        self.open_count -= int(self.open[rows].sum())
        self.open[rows] = False
        self.onsets = self.onsets[self.open[self.onsets]]

    def _holding(self, candidate: tuple[int, ...]) -> Integers:
        rows = min((self.rows[e] for e in candidate), key=len)
        for e in candidate:
            rows = rows[self.elements[e].abnormal[rows]]
        return rows
