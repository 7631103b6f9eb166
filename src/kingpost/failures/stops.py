"""The exact downtime of a list whose own events are the stops, cut wherever one starts or ends.

A grid would give a stop of no length a whole row, and a share in whatever else lies in that row.
"""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from kingpost.failures.timeline import Timeline
from kingpost.records.events.exact import Exact
from kingpost.records.events.grid import sum_by_row
from kingpost.runtime.arrays import Flags, Floats, Integers, covered


@dataclass(frozen=True, eq=False)
class Stops:
    """Pieces of downtime, in order: each moment of a change, and the time after it."""

    events: dict[str, tuple[Integers, Integers]]
    """By cause: each event's first piece, and the piece after its last."""
    outage: Integers
    """(pieces,) Each one's place among the exact outages."""
    rows: Integers
    """(pieces,) The row of the grid that shows it."""
    duration: Floats
    """(pieces,) In steps. If failures are moments, each counts as one."""
    cost: Floats
    """(pieces,) Of the events that start in it. NaN if none has a cost."""

    @classmethod
    def of(cls, timeline: Timeline, exact: Exact) -> "Stops":
        grid, tracks = exact.grid, exact.stops.values()
        # Complex numbers sort by their real part first: here, by unit and then by time.
        starts = [own.stretch + 1j * own.start for own in tracks]
        ends = [own.stretch + 1j * np.minimum(own.end, grid.ends[own.stretch]) for own in tracks]
        moments = np.unique(np.concatenate([*starts, *ends]))
        firsts = [2 * np.searchsorted(moments, own) for own in starts]
        lasts = [
            np.maximum(2 * np.searchsorted(moments, own), first + 1)
            for own, first in zip(ends, firsts, strict=True)
        ]
        down = covered(np.concatenate(firsts), np.concatenate(lasts), 2 * len(moments))
        pieces, before = np.flatnonzero(down), np.r_[0, np.cumsum(down)]
        outage, at = np.cumsum(np.diff(pieces, prepend=-2) > 1) - 1, moments[pieces // 2]
        waits = np.diff(moments.imag, append=0)[pieces // 2] / grid.step
        duration = np.where(pieces % 2, waits, float(not timeline.outages_last))
        unit = at.real.astype(np.int64)
        rows = np.minimum(grid.rows_from(unit, at.imag), grid.limits[unit + 1] - 1)
        events = {
            name: (before[first], before[last])
            for name, first, last in zip(exact.stops, firsts, lasts, strict=True)
        }
        costs = [
            np.full(len(own.start), np.nan) if own.cost is None else own.cost for own in tracks
        ]
        cost = sum_by_row(np.concatenate(costs), before[np.concatenate(firsts)], len(pieces))
        counted = timeline.counted_shares(timeline.usable)[outage]
        return cls(events, outage, rows, duration * counted, cost * counted)

    def open(self, names: Iterable[str]) -> Flags:
        """(pieces,) Where an event of any of these causes is open."""
        none = np.empty((2, 0), np.int64)
        first, last = np.hstack([none, *(self.events.get(name, none) for name in names)])
        return covered(first, last, len(self.outage))
