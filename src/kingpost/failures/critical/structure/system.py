"""How the system fails, as far as the log shows."""

from dataclasses import dataclass, replace

import numpy as np

from kingpost.failures.critical.inference.selection import Inquiry
from kingpost.failures.critical.inference.verdicts import Judgement
from kingpost.failures.critical.structure.attribution import Downtime, attribute
from kingpost.failures.critical.structure.conditions import abnormal_conditions, abnormal_rows
from kingpost.failures.critical.structure.cut_sets import CutSet, Element, find_cut_sets
from kingpost.failures.exposures.features import Condition
from kingpost.failures.timeline import Episodes, Flags, Timeline

_LOOKBACKS = 24


@dataclass(frozen=True, eq=False)
class Structure:
    inquiry: Inquiry
    """With the finer lookbacks to which `conditions` refer."""
    conditions: dict[int, list[Condition]]
    abnormal: dict[int, Flags]
    """(rows,) for each critical component"""
    elements: list[Element]
    cut_sets: list[CutSet]
    downtime: Downtime

    def members(self, cut: CutSet) -> list[int]:
        return [c for e in cut.elements for c in self.elements[e].members]

    def downtime_share(self, component: int) -> float:
        own = [component in self.members(cut) for cut in self.cut_sets]
        return self.downtime.share(np.asarray(self.downtime.behind[own].any(0)))


def find_structure(
    inquiry: Inquiry, judgement: Judgement, timeline: Timeline, episodes: Episodes
) -> Structure:
    if timeline.ordered:
        spans = np.geomspace(2, 2 * inquiry.study.lookbacks[-1], _LOOKBACKS).astype(np.int64)
        inquiry = replace(inquiry, study=replace(inquiry.study, lookbacks=np.unique(spans)))
    groups = [group.members for group in judgement.groups]
    grouped = {c for members in groups for c in members}
    named = sorted(judgement.named, key=lambda c: -judgement.test.findings[c].statistic)
    conditions = {
        c: abnormal_conditions(inquiry, judgement.explanation, c, c in grouped) for c in named
    }
    abnormal = {c: abnormal_rows(inquiry, timeline, conditions[c]) & timeline.usable for c in named}
    elements = []
    chains = [
        members
        for members in groups
        if not _in_series([abnormal[c] for c in members], timeline, episodes)
    ]
    chained = {c for members in chains for c in members}
    for members in [*chains, *((c,) for c in named if c not in chained)]:
        # One member down is its own affair. Some may be repaired before the log sees them.
        quorum = min(len(members), max(2, len(members) // 3))
        looks = [inquiry.study.span(condition.view) for c in members for condition in conditions[c]]
        delay = max(episodes.tolerance, *looks) * timeline.ordered
        elements.append(
            Element(members, np.sum([abnormal[c] for c in members], 0) >= quorum, delay)
        )
    labelled = inquiry.study.outcome.dtype == bool
    cut_sets = find_cut_sets(elements, timeline, episodes) if labelled else []
    holds = [np.all([elements[e].abnormal for e in cut.elements], 0) for cut in cut_sets]
    downtime = attribute(cut_sets, holds, timeline, episodes)
    return Structure(inquiry, conditions, abnormal, elements, cut_sets, downtime)


def _in_series(members: list[Flags], timeline: Timeline, episodes: Episodes) -> bool:
    """Whether two of a group each bring the system down alone, so that they form no chain."""
    alone, enough = np.sum(members, 0) == 1, 0
    for abnormal in members:
        starts, _ = timeline.runs(abnormal)
        down = episodes.down[starts[alone[starts]]]
        enough += len(down) >= 3 and down.mean() >= 0.8
    return enough >= 2
