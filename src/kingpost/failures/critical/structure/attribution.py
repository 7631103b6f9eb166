"""Which cut sets stand behind each piece of downtime."""

from dataclasses import dataclass
from itertools import chain

import numpy as np

from kingpost.failures.critical.design import Design
from kingpost.failures.critical.structure.cut_sets import SURE, CutSet, Element
from kingpost.failures.outcome import Episodes, Outcome
from kingpost.failures.pieces import Pieces
from kingpost.failures.timeline import Timeline
from kingpost.runtime.arrays import Array, Flags, Floats, Integers

_MOSTLY = 0.8  # of a cut set's outages: the rest may overlap another's, or miss a row
# A cut set counts as triggered by outages if it forms during those of others at least this often,
# in this share of them, and at this multiple of its usual rate.
_SET_OFF = 5, 0.4, 3


@dataclass(frozen=True, eq=False)
class Downtime:
    """The outages in pieces, and the cut sets behind each piece."""

    pieces: Pieces
    duration: Floats
    """(pieces,) In steps; or in money, where that is what counts."""
    behind: Flags
    """(cut sets, pieces) Whether each of these would keep the system down in that piece."""
    avoidable: Floats
    """(pieces,) The part of each one's duration that its cut sets account for."""
    waits_for_repair: list[bool]
    """By cut set: whether the system stays down for as long as it holds."""
    recorded: bool = False
    """Whether the records state these causes. Otherwise they were inferred row by row."""
    held_by_others: Flags | bool = False
    """(pieces,) Where a stop that is not critical would keep the system down anyway."""

    @property
    def rows(self) -> Integers:
        """(pieces,) The row that shows each."""
        return self.pieces.row

    @property
    def episode(self) -> Integers:
        """(pieces,) The number of each one's outage."""
        return self.pieces.outage

    @property
    def lengths(self) -> Array:
        """(outages,) In steps."""
        return np.bincount(self.episode, self.duration)

    def share(self, pieces: Flags) -> float:
        return float(self.avoidable @ pieces / self.duration.sum())


def attribute(cut_sets: list[CutSet], holds: list[Flags], outcome: Outcome) -> Downtime:
    """Give each outage to the cut sets that started it, and to others while they hold.

    `holds` has the rows of the log in which each cut set holds.
    """
    timeline, episodes = outcome.timeline, outcome.episodes
    pieces = Pieces.by_row(outcome.outages, timeline, outcome.lasting)
    rows, episode, lasts = pieces.row, pieces.outage, np.roll(pieces.firsts, -1) - 1
    holding = np.array([flags[rows] for flags in holds], bool).reshape(len(holds), len(rows))
    started = holding[:, pieces.firsts]
    # A cut set is not credited with a start that another is over twice as likely to cause.
    chances = np.array([cut.chance for cut in cut_sets]).reshape(-1, 1)
    started &= chances >= (started * chances).max(0, initial=0) / 2
    for k, (cut, flags) in enumerate(zip(cut_sets, holds, strict=True)):
        if cut.chance < SURE or _set_off_by_outages(flags, np.sum(~started[k]), timeline, episodes):
            holding[k] &= started[k, episode]

    held = np.asarray(holding.any(0))
    held_to_the_end = held[lasts]
    back_up = np.minimum(rows[lasts] + 1, len(timeline.unit) - 1)
    behind, waits = holding.copy(), []
    for k, began in enumerate(started):
        # If its outages tend to outlast it, it keeps all of each, whatever else fails meanwhile.
        lingers = held_to_the_end[began].sum() < _MOSTLY * began.sum()
        behind[k] |= began[episode] & (lingers | ~held)
        waits.append(bool(np.sum(~holds[k][back_up[began]]) >= _MOSTLY * began.sum()))
    # No hardening is known to end an outage whose start is unexplained.
    behind &= np.asarray(started.any(0))[episode]
    shares = np.array([cut.attributable for cut in cut_sets]).reshape(-1, 1) * behind
    return Downtime(
        pieces, pieces.duration, behind, pieces.duration * shares.max(0, initial=0), waits
    )


def attribute_stops(
    design: Design, stops: Pieces, elements: list[Element]
) -> tuple[list[CutSet], Downtime]:
    """Attribute a list of stops directly: each cause is a cut set, charged with its own time."""
    cut_sets, log = [], design.log
    signals = [design.signals(element.members) for element in elements]
    for e, (element, names) in enumerate(zip(elements, signals, strict=True)):
        causes = [name for name in names if name in log.stops]
        failed, events = (sum(len(of[name]) for name in causes) for of in (log.stops, log.listed))
        occasions = round(events / len(element.members))
        cut_sets.append(CutSet((e,), sorted(element.members), occasions, failed / events, 1.0))
    behind = np.array(list(map(design.stopped_by, signals)), bool).reshape(-1, len(stops))
    others = design.stopped_by(log.stops.keys() - set(chain(*signals)))
    avoidable, waits = stops.duration * behind.any(0), [log.lasting] * len(elements)
    return cut_sets, Downtime(stops, stops.duration, behind, avoidable, waits, True, others)


def _set_off_by_outages(holds: Flags, others: int, timeline: Timeline, episodes: Episodes) -> bool:
    """Whether a cut set is triggered by other cut sets' outages, which number `others`."""
    could = timeline.follows & ~np.roll(holds, 1)
    during = np.roll(episodes.down, 1)
    usual = np.sum(holds & could & ~during) / (np.sum(could & ~during) or 1)
    formed = np.sum(holds & could & during)
    return bool(
        np.all(formed >= np.multiply(_SET_OFF, [1, others, usual * np.sum(could & during)]))
    )
