"""Outages split into exact intervals with constant causes, for attributing downtime."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from kingpost.failures.timeline import Timeline
from kingpost.records.time.intervals import Intervals, search
from kingpost.runtime.arrays import Flags, Floats, Integers, covered, ranges


@dataclass(frozen=True, eq=False)
class Pieces:
    """Outages cut at grid rows or at events' edges, as parallel arrays with an element a piece.

    The pieces are sorted by unit and time.
    """

    times: Intervals
    outage: Integers
    """The index of the outage to which each piece belongs."""
    row: Integers
    """The grid row in which to look up the signals' states for each piece."""
    duration: Floats
    """Each piece's observed length in grid steps, or 1 if failures are point events."""

    @classmethod
    def by_row(cls, outages: Intervals, timeline: Timeline, lasting: bool) -> "Pieces":
        """Split outages at the start of each grid row. If not `lasting`, each piece counts as 1."""
        grid = timeline.grid
        first, stop = grid.showing(outages)
        outage, row = ranges(first, stop)
        start = np.where(row == first[outage], outages.start[outage], grid.start[row])
        end = np.where(row + 1 == stop[outage], outages.end[outage], np.roll(start, -1))
        return cls._of(Intervals(outages.unit[outage], start, end), outage, row, timeline, lasting)

    @classmethod
    def by_event(cls, events: Intervals, timeline: Timeline, lasting: bool) -> "Pieces":
        """Split the union of some events at every event's start and end.

        A point event gets a piece of zero length, before any piece that starts at the same time.
        """
        outages, edges = events.merged(), np.r_[events.start, events.end]
        cuts = Intervals.union(Intervals(np.tile(events.unit, 2), edges, edges))
        same_unit = np.diff(cuts.unit) == 0
        between = Intervals(cuts.unit[:-1], cuts.start[:-1], cuts.start[1:])[same_unit]
        lasting_outages = outages[outages.end > outages.start]
        moments = Intervals.union(events[events.start == events.end])
        times = Intervals.sorted(moments, between[lasting_outages.meets(between)])
        outage = search(outages.unit, outages.start, times.unit, times.start, inclusive=True) - 1
        return cls._of(times, outage, timeline.grid.showing(times)[0], timeline, lasting)

    @classmethod
    def _of(
        cls, times: Intervals, outage: Integers, row: Integers, timeline: Timeline, lasting: bool
    ) -> "Pieces":
        steps = timeline.windows.overlap(times) / timeline.grid.tick
        return cls(times, outage, row, steps if lasting else np.ones(len(times)))

    def __len__(self) -> int:
        return len(self.outage)

    @property
    def firsts(self) -> Integers:
        """(outages,) The index of each outage's first piece."""
        return np.flatnonzero(np.diff(self.outage, prepend=-1))

    def during(self, *events: Intervals) -> Flags:
        """(pieces,) Whether each piece lies in any of `events`, whose ends must be cut points."""
        times, chosen = self.times, Intervals.sorted(self.times[:0], *events)
        first, stop = (
            search(times.unit, times.start, chosen.unit, edge)
            for edge in (chosen.start, chosen.end)
        )
        return covered(first, np.maximum(stop, first + 1), len(self))

    def starting(self, events: Intervals) -> Integers:
        """(events,) The index of the piece in which each starts."""
        times = self.times
        return np.minimum(
            search(times.unit, times.start, events.unit, events.start),
            search(times.unit, times.start, events.unit, events.start, inclusive=True) - 1,
        )

    def charged(self, events: Intervals, amounts: Floats) -> Floats:
        """(pieces,) The sum of `amounts` of the `events` that start in each piece; NaN if none."""
        totals = pd.Series(amounts).groupby(self.starting(events)).sum(min_count=1)
        return np.asarray(totals.reindex(range(len(self))), np.float64)
