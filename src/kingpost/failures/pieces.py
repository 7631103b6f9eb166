"""Outages cut into pieces of exact time, each of which has the same causes throughout."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from kingpost.failures.timeline import Timeline
from kingpost.records.intervals import Intervals, search
from kingpost.runtime.arrays import Flags, Floats, Integers, covered, ranges


@dataclass(frozen=True, eq=False)
class Pieces:
    """The pieces of some outages, in order of unit and time. Each field has an entry for each."""

    times: Intervals
    outage: Integers
    """The number of its outage."""
    row: Integers
    """The row of the grid that shows it."""
    duration: Floats
    """Its length under observation, in steps. If failures are moments, each counts as 1."""

    @classmethod
    def by_row(cls, outages: Intervals, timeline: Timeline, lasting: bool) -> "Pieces":
        """A piece for each row that shows an outage, for causes that are inferred row by row."""
        grid = timeline.grid
        first, stop = grid.showing(outages)
        outage, row = ranges(first, stop)
        start = np.where(row == first[outage], outages.start[outage], grid.start[row])
        end = np.where(row + 1 == stop[outage], outages.end[outage], np.roll(start, -1))
        return cls._of(Intervals(outages.unit[outage], start, end), outage, row, timeline, lasting)

    @classmethod
    def by_event(cls, events: Intervals, timeline: Timeline, lasting: bool) -> "Pieces":
        """The outages that some events make up, cut wherever one starts or ends.

        An event of no length gets a piece of no length, before the one that starts with it.
        """
        outages, edges = events.merged(), np.r_[events.start, events.end]
        cuts = Intervals.union(Intervals(np.tile(events.unit, 2), edges, edges))
        between = Intervals(cuts.unit[:-1], cuts.start[:-1], cuts.start[1:])[
            np.diff(cuts.unit) == 0
        ]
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
        """(outages,) The first piece of each."""
        return np.flatnonzero(np.diff(self.outage, prepend=-1))

    def during(self, *events: Intervals) -> Flags:
        """Which pieces lie within any of some events, at whose starts and ends they were cut."""
        times, chosen = self.times, Intervals.sorted(self.times[:0], *events)
        first, stop = (
            search(times.unit, times.start, chosen.unit, own) for own in (chosen.start, chosen.end)
        )
        return covered(first, np.maximum(stop, first + 1), len(self))

    def charged(self, events: Intervals, amounts: Floats) -> Floats:
        """For each piece, the total amount of the events that start in it. NaN if none has one."""
        times = self.times
        piece = np.minimum(
            search(times.unit, times.start, events.unit, events.start),
            search(times.unit, times.start, events.unit, events.start, inclusive=True) - 1,
        )
        totals = pd.Series(amounts).groupby(piece).sum(min_count=1)
        return np.asarray(totals.reindex(range(len(self))), np.float64)
