"""Which cut sets stand behind each row of downtime."""

from dataclasses import dataclass
from itertools import chain

import numpy as np

from kingpost.failures.critical.design.study import Design
from kingpost.failures.critical.structure.cut_sets import SURE, CutSet, Element
from kingpost.failures.outcome import Episodes
from kingpost.failures.stops import Stops
from kingpost.failures.timeline import Outages, Timeline
from kingpost.runtime.arrays import Array, Flags, Floats, Integers

_MOSTLY = 0.8  # of a cut set's outages: the rest may overlap another's, or miss a row
# For a cut set to count as set off by outages: the fewest times that it must form during others',
# the share of those, and the multiple of its usual rate.
_SET_OFF = 5, 0.4, 3


@dataclass(frozen=True, eq=False)
class Downtime:
    """The rows in which the system is down, or exact pieces, and the cut sets behind each."""

    rows: Integers
    """(down,) the rows in which the system is down"""
    episode: Integers
    duration: Floats
    behind: Flags
    """(cut sets, down) each of these would keep the system down in that row."""
    avoidable: Floats
    """(down,) the part of each row's duration that its cut sets account for"""
    waits_for_repair: list[bool]
    """By cut set: whether the system stays down for as long as it holds."""
    stops: Stops | None = None
    """If it is in exact pieces, those."""
    held_by_others: Flags | bool = False
    """(down,) where a stop that is not critical would keep the system down anyway"""

    @property
    def lengths(self) -> Array:
        """(episodes,) in steps"""
        return np.bincount(self.episode, self.duration)

    def firsts(self, outages: Outages) -> Integers:
        """Where each outage starts, among the rows or pieces."""
        if self.stops:
            return np.flatnonzero(np.diff(self.episode, prepend=-1))[outages.spells]
        return np.searchsorted(self.rows, outages.first)

    def share(self, rows: Flags) -> float:
        return float(self.avoidable @ rows / self.duration.sum())


def attribute(
    cut_sets: list[CutSet], holds: list[Flags], timeline: Timeline, episodes: Episodes
) -> Downtime:
    """Give each outage to the cut sets that started it, and to others while they hold.

    `holds` has the rows of the log in which each cut set holds.
    """
    rows = np.flatnonzero(episodes.down)
    episode = np.searchsorted(episodes.starts, rows, "right") - 1
    holding = np.array([flags[rows] for flags in holds], bool).reshape(len(holds), len(rows))
    started = holding[:, np.searchsorted(rows, episodes.starts)]
    # What only raises the risk did not start an outage that something far surer explains.
    chances = np.array([cut.chance for cut in cut_sets]).reshape(-1, 1)
    started &= chances >= (started * chances).max(0, initial=0) / 2
    for k, (cut, flags) in enumerate(zip(cut_sets, holds, strict=True)):
        if cut.chance < SURE or _set_off_by_outages(flags, np.sum(~started[k]), timeline, episodes):
            holding[k] &= started[k, episode]

    held = np.asarray(holding.any(0))
    held_to_the_end = held[np.searchsorted(rows, episodes.stops - 1)]
    back_up = np.minimum(episodes.stops, len(timeline.unit) - 1)
    behind, waits = holding.copy(), []
    for k, own in enumerate(started):
        # If its outages tend to outlast it, nothing that comes meanwhile takes one over.
        lingers = held_to_the_end[own].sum() < _MOSTLY * own.sum()
        behind[k] |= own[episode] & (lingers | ~held)
        waits.append(bool(np.sum(~holds[k][back_up[own]]) >= _MOSTLY * own.sum()))
    # No hardening is known to end an outage whose start is unexplained.
    behind &= np.asarray(started.any(0))[episode]
    shares = np.array([cut.attributable for cut in cut_sets]).reshape(-1, 1) * behind
    duration = timeline.down_durations[rows]
    return Downtime(rows, episode, duration, behind, duration * shares.max(0, initial=0), waits)


def attribute_stops(
    design: Design, stops: Stops, elements: list[Element]
) -> tuple[list[CutSet], Downtime]:
    """In a list of stops nothing need be inferred: each is a cut set, behind its own time."""
    cut_sets, exact, signals = (
        [],
        design.timeline.exact,
        [design.signals(own.members) for own in elements],
    )
    assert exact
    for e, (element, names) in enumerate(zip(elements, signals, strict=True)):
        own = [name for name in names if name in exact.stops]
        failed, events = (
            sum(len(of[name].start) for name in own) for of in (exact.stops, exact.tracks)
        )
        occasions = round(events / len(element.members))
        cut_sets.append(CutSet((e,), sorted(element.members), occasions, failed / events, 1.0))
    behind = np.array([stops.open(names) for names in signals], bool).reshape(-1, len(stops.rows))
    others = stops.open(stops.events.keys() - set(chain(*signals)))
    avoidable, waits = (
        stops.duration * behind.any(0),
        [design.timeline.outages_last] * len(elements),
    )
    return cut_sets, Downtime(
        stops.rows, stops.outage, stops.duration, behind, avoidable, waits, stops, others
    )


def _set_off_by_outages(holds: Flags, others: int, timeline: Timeline, episodes: Episodes) -> bool:
    """Whether it forms in many of the `others` outages, far more than its usual rate explains."""
    could = timeline.follows & ~np.roll(holds, 1)
    during = np.roll(episodes.down, 1)
    usual = np.sum(holds & could & ~during) / (np.sum(could & ~during) or 1)
    formed = np.sum(holds & could & during)
    return bool(
        np.all(formed >= np.multiply(_SET_OFF, [1, others, usual * np.sum(could & during)]))
    )
