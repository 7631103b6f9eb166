"""How the system fails, as far as the log shows: what stands behind each row of downtime."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from kingpost.critical.conditions import abnormal_conditions, abnormal_rows
from kingpost.critical.cutsets import CutSet, Element, find_cut_sets
from kingpost.critical.search import Inquiry
from kingpost.critical.timeline import Episodes, Flags, Floats, Rows, Timeline
from kingpost.critical.verdicts import Judgement
from kingpost.critical.views import Condition


@dataclass(frozen=True, eq=False)
class Structure:
    conditions: dict[int, list[Condition]]
    abnormal: dict[int, Flags]
    """(rows,) for each critical component"""
    elements: list[Element]
    cut_sets: list[CutSet]
    rows: Rows
    """(down,) the rows in which the system is down"""
    episode: Rows
    """(down,)"""
    source: Rows
    """(down,) the row whose cut sets stand behind each: its own, if any holds in it; otherwise
    the episode's last with one, since an outage may outlast its cause."""
    behind: NDArray[np.bool_]
    """(cut sets, down)"""
    duration: Floats
    """(down,)"""

    def members(self, cut: CutSet) -> list[int]:
        return [c for e in cut.elements for c in self.elements[e].members]

    @property
    def avoidable(self) -> Floats:
        """(down,) the part of each row's duration that its cut sets account for."""
        shares = np.array([cut.attributable for cut in self.cut_sets])[:, None] * self.behind
        return np.asarray(self.duration * shares.max(0, initial=0))

    def involving(self, component: int) -> Flags:
        return np.asarray(
            self.behind[[component in self.members(cut) for cut in self.cut_sets]].any(0)
        )


def find_structure(
    inquiry: Inquiry, judgement: Judgement, timeline: Timeline, episodes: Episodes
) -> Structure:
    groups = [group.members for group in judgement.groups]
    grouped = {c for members in groups for c in members}
    named = sorted(judgement.named, key=lambda c: -judgement.test.findings[c].statistic)
    conditions = {
        c: abnormal_conditions(inquiry, judgement.explanation, c, c in grouped) for c in named
    }
    abnormal = {c: abnormal_rows(inquiry, timeline, conditions[c]) & timeline.usable for c in named}
    elements = []
    for members in [*groups, *((c,) for c in named if c not in grouped)]:
        # One member down is its own affair. Some may be repaired before the log sees them.
        quorum = min(len(members), max(2, len(members) // 3))
        spans = [inquiry.study.span(condition.view) for c in members for condition in conditions[c]]
        delay = max(episodes.tolerance, *spans) * timeline.ordered
        elements.append(
            Element(members, np.sum([abnormal[c] for c in members], 0) >= quorum, delay)
        )
    labelled = inquiry.study.outcome.dtype == bool
    cut_sets = find_cut_sets(elements, timeline, episodes) if labelled else []

    rows = np.flatnonzero(episodes.down)
    holding = np.zeros((len(cut_sets), len(rows)), bool)
    for holds, cut in zip(holding, cut_sets, strict=True):
        holds[:] = np.all([elements[e].abnormal[rows] for e in cut.elements], 0)
    first = np.isin(rows, episodes.starts)
    last_known = np.maximum.accumulate(np.where(holding.any(0) | first, np.arange(len(rows)), 0))
    return Structure(
        conditions,
        abnormal,
        elements,
        cut_sets,
        rows,
        episode=np.cumsum(first) - 1,
        source=rows[last_known],
        behind=holding[:, last_known],
        duration=timeline.durations[rows],
    )
