"""Components that fail together, so that the records cannot say which of them matters."""

from collections.abc import Mapping
from itertools import combinations, pairwise
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components
from scipy.special import bdtr

from kingpost.failures.critical.design import Design
from kingpost.failures.critical.inference.timing import Timing, time_component
from kingpost.failures.hazard.components import PART
from kingpost.failures.hazard.features import Condition
from kingpost.kernels.bins import MOST_STATES
from kingpost.runtime.arrays import Floats

_TOGETHER, _LEAST_SHARED = 0.5, 3  # The share of each one's onsets, and their least number.
_BEYOND_CHANCE = 3  # times the coincidences that two independent components would have
_ALWAYS, _NEARLY_ALWAYS = 0.95, 0.9  # Even a sure link is missed now and then between two rows.
_CLEAR_ORDER = 0.01  # The level of a two-sided sign test.


class Group(NamedTuple):
    """Components that fail together."""

    members: tuple[int, ...]
    """In the order in which they fail, as far as that is known."""
    precedence: tuple[tuple[int, int], ...]
    """The pairs of which the first clearly fails before the second."""

    @property
    def order_known(self) -> bool:
        return set(pairwise(self.members)) <= set(self.precedence)


def find_groups(
    design: Design, related: Mapping[int, Condition], named: Mapping[int, list[Condition]]
) -> list[Group]:
    """Group the parts that turn abnormal at about the same time in most failures of each.

    `related` has each candidate's best condition. Every group has a member that is `named`. Two
    components whose disagreement is the cause are a group too.
    """
    pairs = [Group(pair, ()) for pair in combinations(named, 2) if named[pair[0]] == named[pair[1]]]
    candidates = [
        c
        for c in related
        if (part := design.components[c]).role == PART or part.directions[0].levels <= MOST_STATES
        if not part.fixed and not any(c in pair.members for pair in pairs)
    ]
    if not named.keys() & set(candidates):
        return pairs
    tolerance = design.episodes.tolerance
    timings = [_timing(design, c, related[c]) for c in candidates]
    ages, linked = [one.age for one in timings], np.zeros((len(candidates),) * 2, bool)
    # Most pairs are too seldom active together to need their times compared.
    active = csr_array(np.array([one.active for one in timings])).astype(np.int32)
    meetings = (active @ active.T).toarray()
    least = np.maximum(_LEAST_SHARED, _TOGETHER * np.maximum.outer(*[meetings.diagonal()] * 2))
    for i, j in np.argwhere(np.triu(meetings >= least, 1)):
        a, b = timings[i], timings[j]
        shared = np.sum(abs(ages[i] - ages[j]) <= tolerance)
        # Two that bring the system down only jointly also meet at failures, but by chance.
        by_chance = a.harmless * b.harmless * (2 * tolerance + 1) / design.timeline.length
        linked[i, j] = shared >= max(least[i, j], _BEYOND_CHANCE * by_chance)
    count, labels = connected_components(linked, directed=False)
    groups = [
        {candidates[i]: timings[i] for i in np.flatnonzero(labels == k)} for k in range(count)
    ]
    groups = [_without_bystanders(members, set(named)) for members in groups]
    return pairs + [
        _in_order({c: one.age for c, one in members.items()})
        for members in groups
        if len(members) > 1 and members.keys() & named.keys()
    ]


def _timing(design: Design, component: int, condition: Condition) -> Timing:
    """A component's timing at the onsets, or one lag before them if it acts with a delay."""
    timing = time_component(design, component)
    if not (lag := condition.feature.lag):
        return timing
    earlier = Timing.of(design, condition, lag)
    shows_now = timing.direction == earlier.direction and 2 * timing.active.sum() >= sum(
        earlier.active
    )
    return timing if shows_now else earlier


def _without_bystanders(members: dict[int, Timing], needed: set[int]) -> dict[int, Timing]:
    """Drop the members that are often sound when a member that is sufficient alone fails."""
    for c in sorted(needed & members.keys()):
        active = members[c].active
        if members[c].harmless <= (1 - _ALWAYS) * active.sum():
            return {
                k: one
                for k, one in members.items()
                if k in needed or one.active[active].mean() >= _NEARLY_ALWAYS
            }
    return members


def _in_order(ages: dict[int, Floats]) -> Group:
    wins = {(a, b): int(np.sum(ages[a] > ages[b])) for a in ages for b in ages}
    order = sorted(ages, key=lambda a: sum(wins[b, a] - wins[a, b] for b in ages))
    clear = [
        (a, b)
        for a, b in combinations(order, 2)
        if 2 * bdtr(wins[b, a], wins[a, b] + wins[b, a], 0.5) < _CLEAR_ORDER
    ]
    return Group(tuple(order), tuple(clear))
