"""The `Structure`: how the critical components bring the system down, as far as the log shows."""

from dataclasses import dataclass

import numpy as np

from kingpost.failures.critical.design.study import Design
from kingpost.failures.critical.inference.stepwise import unexplained
from kingpost.failures.critical.inference.verdicts import CRITICAL, Selection
from kingpost.failures.critical.structure.attribution import Downtime, attribute
from kingpost.failures.critical.structure.conditions import abnormal_conditions
from kingpost.failures.critical.structure.cut_sets import CutSet, Element, find_cut_sets
from kingpost.failures.exposures.components import Component
from kingpost.failures.exposures.features import Condition
from kingpost.runtime.arrays import Flags

# A member is enough on its own if it has failed alone so often, and the system then mostly did too.
_FEWEST_ALONE, _ENOUGH_ALONE = 3, 0.8


@dataclass(frozen=True, eq=False)
class Structure:
    """The critical components' failed states, their cut sets, and the downtime behind each."""

    conditions: dict[int, list[Condition]]
    """For each critical component, the strongest first: when it counts as abnormal."""
    abnormal: dict[int, Flags]
    """(rows,) for each of them: where any of its conditions holds."""
    elements: list[Element]
    cut_sets: list[CutSet]
    """A continuous output has none."""
    downtime: Downtime
    explains: dict[int, Flags]
    """(down,) for each critical component: the rows of downtime that it stands behind."""
    shares: dict[int, float]
    """Of the downtime, for each of them. Empty for a continuous output."""

    def parts(self, design: Design) -> list[Component]:
        """The design's components, each with its failed state as the conditions now show it."""
        return [
            own.failing_when(self.conditions.get(c, ())) for c, own in enumerate(design.components)
        ]

    def acts_later(self, component: int) -> bool:
        """Whether the system may follow it down after it has been repaired."""
        return self.conditions[component][0].feature.lookback > 0


def find_structure(design: Design, selection: Selection) -> Structure:
    """Stage three: find when each critical component is abnormal, then the cut sets."""
    groups = [group.members for group in selection.groups]
    named = sorted(selection.having(CRITICAL), key=lambda c: -selection.test.findings[c].statistic)
    conditions, abnormal = {}, {}
    for c in named:
        # The rest of a group would explain away all that a member shows.
        grouped = any(c in members for members in groups)
        weights = unexplained(design, None) if grouped else selection.subset.without(c)
        conditions[c] = abnormal_conditions(design, c, weights)
        abnormal[c] = (
            np.any([design.holds(one) for one in conditions[c]], 0) & design.timeline.usable
        )
    chains = [
        members for members in groups if not _in_series(design, [abnormal[c] for c in members])
    ]
    singles = [(c,) for c in named if not any(c in members for members in chains)]
    elements = []
    for members in chains + singles:
        # One member down is its own affair. Some may be repaired before the log sees them.
        quorum = min(len(members), max(2, len(members) // 3))
        delays = [one.feature.lookback for c in members for one in conditions[c]]
        failed = np.sum([abnormal[c] for c in members], 0) >= quorum
        elements.append(Element(members, failed, max(design.episodes.tolerance, *delays)))

    if not design.outcome.has_downtime:
        downtime = attribute([], [], design.timeline, design.episodes)
        explains = {c: abnormal[c][downtime.rows] for c in named}
        return Structure(conditions, abnormal, elements, [], downtime, explains, {})
    cut_sets = find_cut_sets(elements, design.timeline, design.episodes)
    holds = [np.all([elements[e].abnormal for e in cut.elements], 0) for cut in cut_sets]
    downtime = attribute(cut_sets, holds, design.timeline, design.episodes)
    explains = {c: downtime.behind[[c in cut.components for cut in cut_sets]].any(0) for c in named}
    shares = {c: downtime.share(rows) for c, rows in explains.items()}
    return Structure(conditions, abnormal, elements, cut_sets, downtime, explains, shares)


def _in_series(design: Design, members: list[Flags]) -> bool:
    """Whether two of a group each bring the system down alone, so that they form no chain."""
    alone, enough = np.sum(members, 0) == 1, 0
    for abnormal in members:
        starts, _ = design.timeline.runs(abnormal)
        down = design.episodes.down[starts[alone[starts]]]
        enough += len(down) >= _FEWEST_ALONE and down.mean() >= _ENOUGH_ALONE
    return enough >= 2
