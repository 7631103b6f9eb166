"""Components that fail together, so that the records cannot say which of them matters."""

from itertools import combinations, pairwise
from typing import NamedTuple

import numpy as np
from scipy.sparse.csgraph import connected_components
from scipy.stats import binomtest

from kingpost.critical.search import Inquiry
from kingpost.critical.timeline import Rows, Timeline
from kingpost.critical.views import CHANGE, MOST_STATES, NOW, STEP, Condition

_TOGETHER = 0.5
_TOGETHER_IF_EFFECT = 0.8
_LEAST_SHARED = 3
_TWINS = 0.98
_LONGEST_CASCADE = 256


class Group(NamedTuple):
    members: tuple[int, ...]
    """In the order in which they fail, as far as that is known."""
    precedence: tuple[tuple[int, int], ...]
    """The pairs of which the first clearly fails before the second."""

    @property
    def order_known(self) -> bool:
        return set(pairwise(self.members)) <= set(self.precedence)


def find_groups(
    inquiry: Inquiry,
    timeline: Timeline,
    onsets: Rows,
    tolerance: int,
    candidates: list[int],
    effects: set[int],
) -> list[Group]:
    """Link those that start within `tolerance` rows of each other in most of the failures of each.

    Two sensors of one quantity are linked too. An instant effect of failures, which starts with
    all of them, would be linked to any large cause by chance, so it is held to more.
    """
    conditions = {c: _condition(inquiry, c) for c in candidates}
    ages = {
        c: _ages(inquiry, timeline, onsets, condition)
        for c, (condition, sudden) in conditions.items()
        if sudden and timeline.ordered
    }
    readings = np.array([inquiry.look(conditions[c][0].side)[NOW] for c in candidates], np.float32)
    with np.errstate(invalid="ignore", divide="ignore"):
        linked = np.atleast_2d(np.corrcoef(readings) >= _TWINS) if candidates else np.zeros((0, 0))
    for (i, a), (j, b) in combinations(enumerate(candidates), 2):
        if a in ages and b in ages:
            either = max((ages[a] >= 0).sum(), (ages[b] >= 0).sum())
            shared = np.sum(
                (np.minimum(ages[a], ages[b]) >= 0) & (abs(ages[a] - ages[b]) <= tolerance)
            )
            needed = _TOGETHER_IF_EFFECT if {a, b} & effects else _TOGETHER
            linked[i, j] |= shared >= max(_LEAST_SHARED, needed * either)
    count, labels = connected_components(linked, directed=False)
    groups = [
        [c for c, own in zip(candidates, labels, strict=True) if own == k] for k in range(count)
    ]
    return [_in_order(members, ages) for members in groups if len(members) > 1]


def _condition(inquiry: Inquiry, component: int) -> tuple[Condition, bool]:
    """What is abnormal about it at failures, and whether it gets there suddenly."""
    leads = inquiry.leads(component, inquiry.uniform())
    gain, condition = max(
        (lead for lead in leads if lead.condition.view in (NOW, STEP)), key=lambda lead: lead.gain
    )
    change = max((lead.gain for lead in leads if lead.condition.view == CHANGE), default=0.0)
    return condition, condition.side.levels <= MOST_STATES or change >= gain / 2


def _ages(inquiry: Inquiry, timeline: Timeline, onsets: Rows, condition: Condition) -> Rows:
    """For how many rows the condition had already held at each onset; -1 if it did not hold."""
    ages, going = np.full(len(onsets), -1), np.arange(len(onsets))
    for back in range(_LONGEST_CASCADE):
        going = going[onsets[going] >= back]
        going = going[inquiry.holds(condition, timeline.moments(onsets[going] - back))]
        ages[going] = back
        if not len(going):
            break
    # Two that have both been abnormal for ever did not start together.
    ages[going] = -1
    return ages


def _in_order(members: list[int], ages: dict[int, Rows]) -> Group:
    def earlier(a: int, b: int) -> int:
        return int(np.sum((ages[a] > ages[b]) & (ages[b] >= 0))) if {a, b} <= ages.keys() else 0

    def clearly_earlier(a: int, b: int) -> bool:
        wins, losses = earlier(a, b), earlier(b, a)
        return wins > losses and binomtest(wins, wins + losses).pvalue < 0.01

    order = sorted(members, key=lambda a: sum(earlier(b, a) - earlier(a, b) for b in members))
    return Group(
        tuple(order), tuple(pair for pair in combinations(order, 2) if clearly_earlier(*pair))
    )
