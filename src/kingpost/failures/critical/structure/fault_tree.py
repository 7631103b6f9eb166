"""The `Structure`: how the critical components bring the system down, as far as the log shows."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from kingpost.failures.critical.design import Design
from kingpost.failures.critical.inference.verdicts import Selection
from kingpost.failures.critical.structure.attribution import Downtime, attribute, attribute_stops
from kingpost.failures.critical.structure.cut_sets import CutSet, Element, find_cut_sets
from kingpost.failures.critical.structure.roles import assign_roles
from kingpost.failures.critical.structure.states import abnormal_rows, trips_on_duty
from kingpost.failures.hazard.components import ATTRIBUTE, PART, Component
from kingpost.failures.hazard.features import NOW, Condition
from kingpost.kernels.bins import MOST_STATES
from kingpost.records.time.grid import Grid
from kingpost.records.time.intervals import Intervals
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
    unknown: dict[int, Flags]
    """(rows,) for each of them: where blanks hide that."""
    on_duty: frozenset[int]
    """Those that take turns with a standby. Only their trips count as abnormal."""
    roles: list[str]
    """By component."""
    elements: list[Element]
    cut_sets: list[CutSet]
    """A continuous output has none."""
    downtime: Downtime
    explains: dict[int, Flags]
    """(pieces,) for each critical component: the pieces of downtime that it stands behind."""
    shares: dict[int, float]
    """Of the downtime, for each of them. Empty for a continuous output."""

    def parts(self, design: Design) -> list[Component]:
        """The design's components, with the failed states that the conditions imply."""
        return [
            part.failing_when(self.conditions[c]) if c in self.conditions else part
            for c, part in enumerate(design.components)
        ]

    def acts_later(self, component: int) -> bool:
        """Whether a component acts with a delay, so that an outage may start after its repair."""
        return self.conditions[component][0].feature.lookback > 0


def find_structure(design: Design, selection: Selection) -> Structure:
    """Stage three: find when each critical component is abnormal, then the cut sets."""
    timeline, episodes = design.timeline, design.episodes
    named = sorted(selection.conditions, key=lambda c: -selection.evidence[c].split.gain)
    conditions = {c: selection.conditions[c] for c in named}
    states = {c: abnormal_rows(design, found) for c, found in conditions.items()}
    abnormal, unknown = ({c: state[k] for c, state in states.items()} for k in (0, 1))
    switches = {
        c: abnormal[c]
        for c in named
        if conditions[c][0].direction.levels <= MOST_STATES and not design.is_stop(c)
    }
    trips = trips_on_duty(timeline, episodes.down, switches) if design.outcome.has_downtime else {}
    abnormal |= trips
    roles = assign_roles(design, selection, abnormal)
    elements = _elements(design, selection, abnormal, roles)
    of_states = partial(Structure, conditions, abnormal, unknown, frozenset(trips), roles, elements)

    if not design.outcome.has_downtime:
        downtime = attribute([], [], design.outcome)
        return of_states([], downtime, {c: abnormal[c][downtime.rows] for c in named}, {})
    if design.stops and all(design.is_stop(c) for element in elements for c in element.members):
        cut_sets, downtime = attribute_stops(design, design.stops, elements)
    else:
        cut_sets, downtime = _infer(design, elements, conditions)
    explains = {
        c: np.asarray(downtime.behind[[c in cut.components for cut in cut_sets]].any(0))
        for c in named
    }
    shares = {
        c: _excess_share(design, abnormal[c], downtime)
        if roles[c] == ATTRIBUTE
        else downtime.share(rows)
        for c, rows in explains.items()
    }
    return of_states(cut_sets, downtime, explains, shares)


def _infer(
    design: Design, elements: list[Element], conditions: dict[int, list[Condition]]
) -> tuple[list[CutSet], Downtime]:
    """The cut sets and the downtime behind each, at the resolution that the records call for.

    On a coarser grid unrelated events would share rows, and `--step` would change the shares.
    """
    outcome, grid = design.outcome, design.log.grid
    if finer := design.log.finer:
        usable, down = np.ones(len(finer), bool), finer.shows(outcome.outages)
        timeline = replace(
            design.timeline, grid=finer, position=finer.start / finer.tick, usable=usable
        )
        outcome = replace(outcome, loss=down, timeline=timeline)
        elements = [_refined(design, element, conditions, finer) for element in elements]
    cut_sets = find_cut_sets(elements, outcome.timeline, outcome.episodes)
    holds = [np.all([elements[e].abnormal for e in cut.elements], 0) for cut in cut_sets]
    downtime = attribute(cut_sets, holds, outcome)
    if not finer:
        return cut_sets, downtime
    scale = finer.tick / grid.tick if outcome.lasting else 1
    rows, duration = grid.showing(downtime.pieces.times)[0], downtime.duration * scale
    pieces = replace(downtime.pieces, row=rows, duration=duration)
    return cut_sets, replace(
        downtime, pieces=pieces, duration=duration, avoidable=downtime.avoidable * scale
    )


def _refined(
    design: Design, element: Element, conditions: dict[int, list[Condition]], finer: Grid
) -> Element:
    """An element on a finer grid: from its exact times if it is a state, and else resampled."""
    log, found = design.log, [one for c in element.members for one in conditions[c]]
    if len(element.members) == 1 and all(
        one.feature == NOW and one.direction.levels <= MOST_STATES for one in found
    ):
        spells = (log.failed_spells(one.direction.column, one.codes)[0] for one in found)
        return Element(element.members, finer.shows(Intervals.sorted(*spells)), 1)
    rows, _ = log.grid.showing(Intervals(finer.unit, finer.start, finer.end))
    return Element(
        element.members, element.abnormal[rows], round(element.delay * log.grid.tick / finer.tick)
    )


def _elements(
    design: Design, selection: Selection, abnormal: dict[int, Flags], roles: list[str]
) -> list[Element]:
    """The fault tree's basic events: each cascade, and each other component but attributes."""
    chains, apart = [], {c for c in abnormal if roles[c] == ATTRIBUTE}
    for group in selection.groups:
        # A gauge that moves with a part adds nothing to it, and must not stand in for it.
        links = tuple(c for c in group.members if roles[c] == PART) or group.members
        apart |= {*group.members} - {*links}
        if len(links) > 1 and not _in_series(design, [abnormal[c] for c in links]):
            chains.append(links)
            apart |= {*links}
    elements = []
    for members in chains + [(c,) for c in abnormal if c not in apart]:
        # A cascade needs two members down, but not all: some are repaired before the log sees them.
        quorum = min(len(members), max(2, len(members) // 3))
        delays = [one.feature.lookback for c in members for one in selection.conditions[c]]
        failed = np.sum([abnormal[c] for c in members], 0) >= quorum
        elements.append(Element(members, failed, max(design.episodes.tolerance, *delays)))
    return elements


def _excess_share(design: Design, rows: Flags, downtime: Downtime) -> float:
    """The population attributable fraction of downtime for the mask `rows`."""
    others = 1 - design.timeline.durations @ rows / design.timeline.length
    theirs = downtime.duration @ ~rows[downtime.rows] / downtime.duration.sum()
    return float(max(1 - theirs / others, 0)) if others > 0 else 0.0


def _in_series(design: Design, members: list[Flags]) -> bool:
    """Whether two of a group each bring the system down alone, so that they form no chain."""
    alone, enough = np.sum(members, 0) == 1, 0
    for abnormal in members:
        starts, _ = design.timeline.runs(abnormal)
        down = design.episodes.down[starts[alone[starts]]]
        enough += len(down) >= _FEWEST_ALONE and down.mean() >= _ENOUGH_ALONE
    return enough >= 2
