"""Whether parts that fail together form a chain, or may only share a common cause.

In a chain each knocks out the next, so hardening one link stops it. Under a common cause, such as
one power supply, the others fail all the same, and hardening one may buy nothing.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import chdtrc
from scipy.stats import rankdata

from kingpost.failures.critical.design import Design
from kingpost.failures.critical.inference.verdicts import Selection
from kingpost.failures.critical.structure.cut_sets import Element
from kingpost.failures.critical.structure.fault_tree import Structure
from kingpost.runtime.arrays import Flags

_FEWEST = 3  # failures of a member apart from its group, to show what it does on its own
_MOSTLY = 0.8  # of those
_LEVEL = 0.01  # of the test for an order of failure


class Chain(NamedTuple):
    """Parts that fail together."""

    members: frozenset[int]
    links: frozenset[int]
    """Those whose hardening the log shows to stop the group. With none, all must be hardened."""


def find_chains(design: Design, selection: Selection, structure: Structure) -> list[Chain]:
    """Each group of parts that stands behind some downtime, with its links."""
    order = {pair for group in selection.groups for pair in group.precedence}
    used = sorted({e for cut_set in structure.cut_sets for e in cut_set.elements})
    return [
        Chain(frozenset(element.members), _links(design, structure, element, order))
        for element in (structure.elements[e] for e in used)
        if len(element.members) > 1
    ]


def _links(
    design: Design, structure: Structure, element: Element, order: set[tuple[int, int]]
) -> frozenset[int]:
    """The members that stop the group, given the pairs of which the first clearly fails first.

    One does if it fails before all the others. It also does if each of the others is harmless on
    its own, and either it is enough on its own or failure is seen to spread through the group.
    """
    members = set(element.members)
    spreads = _has_order(design, structure, element)
    harms = {c: _harms_alone(design, structure, element, c) for c in members}
    return frozenset(
        c
        for c in members
        if all((c, other) in order for other in members - {c})
        or ((spreads or harms[c]) and all(harms[other] is False for other in members - {c}))
    )


def _has_order(design: Design, structure: Structure, element: Element) -> bool:
    """Whether some members tend to fail before others: Friedman's test, with ties and absentees.

    Each failure of the group ranks the members that fail near its start. That pools all pairs, of
    which none may be clear alone if failure spreads faster than the log is written.
    """
    timeline, reach = design.timeline, max(element.delay, 1)
    occasions = timeline.runs(element.abnormal)[0]
    first, last = (timeline.shifted(occasions, by) for by in (-reach, reach))
    times = np.empty((len(occasions), len(element.members)))
    for column, c in zip(times.T, element.members, strict=True):
        starts = timeline.runs(structure.abnormal[c])[0]
        coming = np.append(starts, np.inf)[np.searchsorted(starts, first)]
        column[:] = np.where(coming <= last, coming, np.inf)
    times = times[np.isfinite(times).sum(1) > 1]
    present = np.isfinite(times)
    count = present.sum(1, keepdims=True)
    ranks = present * (rankdata(times, axis=1) - (count + 1) / 2)
    # The covariance of the rank sums, if each occasion's ranks are dealt at random to its members.
    variances = present * np.sum(ranks**2, 1, keepdims=True) / (count - 1)
    covariance = np.diag(variances.sum(0)) - (variances / count).T @ present
    sums = ranks.sum(0)
    solved, _, freedom, _ = np.linalg.lstsq(covariance, sums, rcond=1e-9)
    return bool(freedom and chdtrc(freedom, sums @ solved) < _LEVEL)


def _harms_alone(
    design: Design, structure: Structure, element: Element, member: int
) -> bool | None:
    """Whether a member brings the system down without the rest. None if the log does not show."""
    starts, stops = design.timeline.runs(structure.abnormal[member])
    stops = design.timeline.shifted(stops - 1, element.delay) + 1

    def during(rows: Flags) -> Flags:
        so_far = np.r_[0, rows.cumsum()]
        return np.asarray(so_far[stops] > so_far[starts])

    failed = np.sum([during(structure.abnormal[c]) for c in element.members], 0)
    down, was_up = during(design.episodes.down), design.timeline.at_risk(design.episodes.down)
    harmful = np.sum(down & was_up[starts] & (failed == 1))
    harmless = np.sum(~down & (failed < len(element.members)))
    if harmful >= max(_FEWEST, _MOSTLY * (harmful + harmless)):
        return True
    return False if harmless >= max(_FEWEST, harmful) else None
