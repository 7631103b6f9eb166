"""Components that fail together, so that the records cannot say which of them matters."""

from itertools import combinations, pairwise
from typing import NamedTuple

import numpy as np
from scipy.sparse.csgraph import connected_components
from scipy.special import bdtr

from kingpost.failures.critical.design.study import Design
from kingpost.failures.critical.inference.ages import Ages, find_ages
from kingpost.failures.exposures.features import NOW
from kingpost.runtime.arrays import Integers

_TOGETHER = 0.5
_LEAST_SHARED = 3
_TWINS = 0.98
_ALWAYS = 0.95


class Group(NamedTuple):
    members: tuple[int, ...]
    """In the order in which they fail, as far as that is known."""
    precedence: tuple[tuple[int, int], ...]
    """The pairs of which the first clearly fails before the second."""

    @property
    def order_known(self) -> bool:
        return set(pairwise(self.members)) <= set(self.precedence)


def find_groups(
    design: Design,
    candidates: list[int],
    needed: set[int],
) -> list[Group]:
    """Link those that start at about the same time in most of the failures of each.

    Two sensors of one quantity are linked too.
    """
    found = {c: find_ages(design, c) for c in candidates}
    ages = {c: rows for c, (_, rows, _) in found.items() if rows is not None}
    readings = np.array(
        [design.rank(found[c].condition.direction, NOW, design.sample.rows) for c in candidates],
        np.float32,
    )
    with np.errstate(invalid="ignore", divide="ignore"):
        linked = np.atleast_2d(np.corrcoef(readings) >= _TWINS) if candidates else np.zeros((0, 0))
    for (i, a), (j, b) in combinations(enumerate(candidates), 2):
        if a in ages and b in ages:
            either = max((ages[a] >= 0).sum(), (ages[b] >= 0).sum())
            close = abs(ages[a] - ages[b]) <= design.episodes.tolerance
            shared = np.sum(close & (np.minimum(ages[a], ages[b]) >= 0))
            # Two that bring the system down only jointly also meet at failures, but by chance.
            chances = design.timeline.length * (2 * design.episodes.tolerance + 1)
            by_chance = chances * found[a].harmless_rate * found[b].harmless_rate
            linked[i, j] |= shared >= max(_LEAST_SHARED, _TOGETHER * either, 3 * by_chance)
    count, labels = connected_components(linked, directed=False)
    groups = [
        [c for c, own in zip(candidates, labels, strict=True) if own == k] for k in range(count)
    ]
    groups = [
        _without_riders(design, {c: found[c] for c in members}, needed)
        for members in groups
        if len(members) > 1
    ]
    return [_in_order(members, ages) for members in groups if len(members) > 1]


def _without_riders(
    design: Design,
    members: dict[int, Ages],
    needed: set[int],
) -> list[int]:
    """If one member always brings the system down, those that it often does without only ride."""
    seen = {c: rows >= 0 for c, (_, rows, _) in members.items() if rows is not None}
    for c in sorted(needed & seen.keys()):
        starts, _ = design.timeline.runs(design.holds(members[c].condition))
        lags = np.arange(design.episodes.tolerance + 1)
        down = design.episodes.down[design.timeline.shifted(starts[:, None], lags)].any(1)
        if len(starts) >= 10 and down.mean() >= _ALWAYS:
            riders = {r for r in seen.keys() - needed if seen[r][seen[c]].mean() < _ALWAYS - 0.05}
            return [member for member in members if member not in riders]
    return list(members)


def _in_order(members: list[int], ages: dict[int, Integers]) -> Group:
    def earlier(a: int, b: int) -> int:
        return int(np.sum((ages[a] > ages[b]) & (ages[b] >= 0))) if {a, b} <= ages.keys() else 0

    def clearly_earlier(a: int, b: int) -> bool:
        wins, losses = earlier(a, b), earlier(b, a)
        return wins > losses and bool(2 * bdtr(losses, wins + losses, 0.5) < 0.01)

    order = sorted(members, key=lambda a: sum(earlier(b, a) - earlier(a, b) for b in members))
    return Group(
        tuple(order), tuple(pair for pair in combinations(order, 2) if clearly_earlier(*pair))
    )
