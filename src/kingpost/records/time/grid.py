"""The `Grid`: the rows in time that models work on, either a log's own or evenly spaced.

A row *shows* the state at its start time, and so uses no later information. An event that begins
and ends between two rows is shown in the second.
"""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from kingpost.files import limits
from kingpost.records.time.calendar import Step
from kingpost.records.time.clock import SECOND, Clock
from kingpost.records.time.intervals import Intervals, search
from kingpost.records.time.sampling import find_gaps, is_uneven
from kingpost.runtime.arrays import Array, Flags, Floats, Integers, covered, ranges
from kingpost.runtime.spans import DAY, HOUR


@dataclass(frozen=True, eq=False)
class Grid:
    """The unit (machine), start and end of each row of a log, sorted by unit and time."""

    unit: Array
    start: Floats
    end: Floats
    follows: Flags
    """Whether a row continues the one before it: the same unit's, with no gap between."""
    step: Step | None = None
    """The usual distance between rows. None if they have no times, or keep to no rate."""
    tick: float = 1.0
    """That step's length (in microseconds for dates), or 0 if the rows have no steady rate."""

    @classmethod
    def numbered(cls, unit: Array) -> "Grid":
        """A grid for rows that have no times. Row k lasts from time k to k + 1, counting from 1."""
        start = np.arange(1.0, len(unit) + 1)
        return cls(unit, start, start + 1, np.diff(unit, prepend=-1) == 0)

    @classmethod
    def held(cls, unit: Array, time: Floats) -> "Grid":
        """A grid in which each row lasts until its unit's next row. The last never ends."""
        follows = np.diff(unit, prepend=-1) == 0
        end = np.where(np.roll(follows, -1), np.roll(time, -1), np.inf)
        return cls(unit, time, end, follows, tick=0)

    @classmethod
    def sampled(cls, unit: Array, times: pd.Index, clock: Clock) -> "Grid":
        """A grid of a log's own rows. Each lasts until the next, or one step if a gap follows."""
        step, line = Step.infer_within(times, unit), clock.line(times, "the log")
        same_unit, steps = np.diff(unit) == 0, np.diff(step.positions(times))
        follows = np.r_[False, same_unit & ~find_gaps(np.where(same_unit, steps, 1).clip(1e-9))]
        tick = step.size
        if clock.dated:
            tick = SECOND * (DAY if step.kind == "business day" else step.hours * HOUR)
        end = np.where(np.roll(follows, -1), np.roll(line, -1), line + tick)
        if step.kind == "business day":  # Monday follows Friday, but the weekend is not observed.
            end = np.minimum(end, line + tick * np.r_[steps, 1].clip(1))
        if (tied := follows & (line == np.roll(line, 1))).any():
            line, end = _spread(line, end, tied)
        return cls(unit, line, end, follows, step if clock.dated else clock.step(tick), tick)

    @classmethod
    def even(cls, windows: Intervals, tick: float, changes: Floats, clock: Clock) -> "Grid":
        """A regular grid with step `tick` that covers each window, including its end.

        It is aligned with the times `changes` if those are all multiples of the step apart, and
        otherwise with round times.
        """
        aligned = len(changes) and not ((changes - changes[0]) % tick).any()
        phase = changes[0] % tick if aligned else 0
        first, last = (
            np.ceil((edge - phase) / tick - 1e-9) for edge in (windows.start, windows.end)
        )
        runs = Intervals(windows.unit, first, last + 1).merged()
        remedy = "Give a longer --step, or check --tag."
        limits.check(runs.lengths.sum(), limits.GRID_ROWS, "rows", "At this step, the log", remedy)
        run, number = ranges(runs.start.astype(np.int64), runs.end.astype(np.int64))
        start = number * tick + phase
        start = start if clock.dated else start.round(9)
        follows = np.diff(run, prepend=-1) == 0
        return cls(runs.unit[run], start, start + tick, follows, clock.step(tick), tick)

    def __len__(self) -> int:
        return len(self.unit)

    @property
    def is_uneven(self) -> bool:
        """Whether the rows have no steady sampling rate, ignoring gaps."""
        return is_uneven((self.end - self.start)[np.roll(self.follows, -1)])

    def closed(self, until: float) -> "Grid":
        """A copy in which each row with no end ends at `until`, or at its own start if later."""
        last = np.maximum(self.start, until)
        return replace(self, end=np.where(np.isinf(self.end), last, self.end))

    def interrupted(self, moments: Intervals) -> "Grid":
        """A copy in which a row ends early at the first of the instants `moments` inside it."""
        after = search(moments.unit, moments.start, self.unit, self.start, inclusive=True)
        stop = np.r_[moments.start, np.inf][after]
        early = (np.r_[moments.unit, -1][after] == self.unit) & (stop < self.end)
        follows = self.follows & ~np.roll(early, 1)
        return replace(self, end=np.where(early, stop, self.end), follows=follows)

    def take(self, rows: Integers) -> "Grid":
        """The grid of only these rows. Where rows are dropped, there is a gap."""
        follows = self.follows[rows] & (np.diff(rows, prepend=-2) == 1)
        return Grid(
            self.unit[rows], self.start[rows], self.end[rows], follows, self.step, self.tick
        )

    def holding(self, rows: Integers) -> "Grid":
        """The grid of only these rows, each extended over the omitted rows that follow it."""
        unit = self.unit[rows]
        continues = np.diff(unit, prepend=-1) == 0
        stop = np.where(
            np.roll(continues, -1), np.roll(rows, -1), np.searchsorted(self.unit, unit, "right")
        )
        end = np.where(stop > rows, self.end[stop - 1], self.start[rows])
        follows = continues & (self.follows[rows] | (rows == np.roll(rows, 1)))
        return Grid(unit, self.start[rows], end, follows, self.step, self.tick)

    def opens_run(self, rows: Integers) -> Flags:
        """For ascending row numbers, whether each starts a run of consecutive rows with no gap."""
        return (np.diff(rows, prepend=-2) > 1) | ~self.follows[rows]

    def spells(self, rows: Integers, opens: Flags | None = None) -> Intervals:
        """The time interval of each run of consecutive row numbers in `rows`.

        The mask `opens`, if given, says which of the `rows` start a run.
        """
        opens = self.opens_run(rows) if opens is None else opens
        first, last = rows[opens], rows[np.roll(opens, -1)]
        return Intervals(self.unit[first], self.start[first], self.end[last])

    def windows(self, rows: Integers) -> Intervals:
        """The time covered by these ascending row numbers, as disjoint intervals."""
        return Intervals(self.unit[rows], self.start[rows], self.end[rows]).merged()

    def extents(self) -> Intervals:
        """For each unit, the time from its first row's start to its last row's end."""
        return Intervals(self.unit, self.start, self.end).extents()

    def territories(self) -> Intervals:
        """An interval for each row, from its start to the next row's, even across gaps.

        A unit's first row extends back to -inf and its last to +inf, so they partition all time.
        """
        held = Grid.held(self.unit, self.start)
        return Intervals(self.unit, np.where(held.follows, self.start, -np.inf), held.end)

    def marked(self, intervals: Intervals) -> Flags:
        """(rows,) Whether each row's time lies in any of the intervals, with ends included.

        An interval that falls between two rows marks the later one.
        """
        first, _ = self.showing(intervals)
        stop = search(self.unit, self.start, intervals.unit, intervals.end, inclusive=True)
        return covered(first, np.maximum(stop, first + 1), len(self))

    def showing(self, intervals: Intervals) -> tuple[Integers, Integers]:
        """For each interval, the index range first:stop of its unit's rows that start in it.

        If there is none, the range is the one row that comes next, or else the unit's last.
        """
        last = np.searchsorted(self.unit, intervals.unit, "right") - 1
        first, stop = (
            search(self.unit, self.start, intervals.unit, edge)
            for edge in (intervals.start, intervals.end)
        )
        first = np.minimum(first, last)
        return first, np.maximum(stop, first + 1)

    def shows(self, intervals: Intervals) -> Flags:
        """(rows,) Whether each row starts within any of its unit's intervals [start, end).

        An interval in which no row starts marks the next row, or else the unit's last.
        """
        return covered(*self.showing(intervals), len(self))

    def shown_records(self, records: "Grid", states: Array | None = None) -> Integers:
        """(rows,) The index of the unit's latest record at or before each row's start, or -1.

        `states` are the records' state codes, with -1 for a blank. If they are given, a rare state
        that came and went between two rows is assigned to the second, so that it is not lost.
        """
        latest = search(records.unit, records.start, self.unit, self.start, inclusive=True) - 1
        latest[np.r_[records.unit, -1][latest] != self.unit] = -1
        if states is None or not len(states):
            return latest
        at = search(self.unit, self.start, records.unit, records.start)
        shown = np.where(latest < 0, -2, states[latest])
        brief = (states >= 0) & (np.r_[self.unit, -1][at] == records.unit)
        brief &= (states != np.r_[shown, -2][at]) & (states != np.r_[-2, shown][at])
        # A short return to the usual state must not hide an outage.
        brief &= states != np.bincount(shown[shown >= 0], minlength=1).argmax()
        brief &= np.r_[self.follows, False][at]
        latest[at[brief]] = np.flatnonzero(brief)
        return latest


def _spread(start: Floats, end: Floats, tied: Flags) -> tuple[Floats, Floats]:
    """Divide a time step evenly among rows that share a timestamp. Returns starts and ends.

    `tied` marks each row whose timestamp is that of the row before.
    """
    firsts = np.flatnonzero(~tied)
    counts = np.diff(firsts, append=len(start))
    group, place = ranges(0 * counts, counts)
    ends = end[firsts + counts - 1]
    start = start + place * ((ends - start[firsts]) / counts)[group]
    return start, np.where(np.roll(tied, -1), np.roll(start, -1), ends[group])
