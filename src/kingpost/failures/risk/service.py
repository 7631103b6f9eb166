"""A fleet's `Service`: when each unit ran and failed, in exact time, and what it logged."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from kingpost.records.time.intervals import Intervals, search
from kingpost.runtime.arrays import Array, Flags, Floats, Integers

_MOST_MODES = 12
_CELLS, _LATELY = 200, 25  # periods in the record; and in the window that sets the usual count
_STORM = 3  # A period is a storm if its count exceeds this × (usual + √usual).
_REPEAT = 0.01  # of the span
_SILENCE = 20  # failures. Where so many were due and none came, nothing was being recorded.

FIRST_EVENT = "the time to its first event"
"""An attribute, in a fleet whose units are known only by their events."""


class Moments(NamedTuple):
    """Some units, each at a time."""

    unit: Array
    time: Floats

    def at(self, rows: Array | slice) -> "Moments":
        return Moments(self.unit[rows], self.time[rows])

    def latest(self, asked: "Moments") -> Integers:
        """The place of each asked unit's last one of these at or before its time, or -1.

        These must be sorted by unit and time.
        """
        found = search(self.unit, self.time, asked.unit, asked.time, inclusive=True) - 1
        if not len(self.unit):
            return found
        return np.where(self.unit[found] == asked.unit, found, -1)


class Trace(NamedTuple):
    """One signal's records, sorted by unit and time."""

    moments: Moments
    values: pd.Series | None
    """Numbers or states, with no blanks. None for a listed event, which only has its times."""

    def at(self, rows: Flags) -> "Trace":
        return Trace(self.moments.at(rows), None if self.values is None else self.values[rows])


class FollowUp(NamedTuple):
    """The time from each moment to the unit's next failure, or to censoring."""

    length: Floats
    failed: Flags
    spell: Integers
    """The number of the spell of running in which each moment lies."""


@dataclass(frozen=True, eq=False)
class Service:
    """The record of a fleet. A unit is known by its place in `names`."""

    names: pd.Index
    born: Floats
    """(units,) When each entered service or, if that is not known, was first seen."""
    last_seen: Floats
    """(units,) Minus infinity for one that was never seen."""
    count: Floats
    """(units,) The like items that each stands for."""
    attributes: pd.DataFrame
    windows: Intervals
    """When a failure would have been recorded."""
    outages: Intervals
    """Failures that overlap are one. One that is not seen to end has infinity for its end."""
    modes: pd.Index
    """(outages,) Each one's cause or mode, if it has one."""
    calendar: bool
    """Whether all units share one clock. Otherwise each counts its own time, as cycles do."""
    tick: float
    """The time from one row of a log to the next. Zero if failures have their own times."""
    rows: Moments | None = None
    """Those of a log."""
    signals: Mapping[str, Callable[[], Trace]] = field(default_factory=dict)
    """Each is read only when it is needed, so that a wide log is never held whole."""
    meters: tuple[str, ...] = ()
    """The signals that count age or use."""

    def __post_init__(self) -> None:
        """Kernels index these without checks, and a saved file may be damaged."""
        for some in self.windows, self.outages:
            if not some.unit.shape == some.start.shape == some.end.shape == (len(some),):
                raise ValueError("The parts of some intervals differ in length.")

    @cached_property
    def spells(self) -> Intervals:
        """The intervals in which a unit ran. Each ends in a failure, or with its window."""
        running, outages = self.windows.without(self.outages), self.outages
        moments = outages[outages.lengths == 0]
        inside = Moments(running.unit, running.start).latest(Moments(moments.unit, moments.start))
        cuts = moments[(inside >= 0) & (moments.start < np.append(running.end, 0)[inside])]
        unit = np.r_[running.unit, cuts.unit]
        start, end = np.r_[running.start, cuts.start], np.r_[running.end, cuts.start]
        pieces = Intervals(
            np.sort(unit), *(edge[np.lexsort((edge, unit))] for edge in (start, end))
        )
        return pieces[pieces.lengths > 0]

    @cached_property
    def ending(self) -> Integers:
        """(spells,) The outage that ends each, or -1."""
        spells, outages = self.spells, self.outages
        found = Moments(outages.unit, outages.start).latest(Moments(spells.unit, spells.end))
        return np.where(np.append(outages.start, np.nan)[found] == spells.end, found, -1)

    @cached_property
    def failures(self) -> Moments:
        """The failures whose start was observed."""
        return Moments(self.spells.unit, self.spells.end).at(self.ending >= 0)

    @cached_property
    def ordinary(self) -> Floats:
        """(spells,) The weight of the failure that ends each spell: 1, less in a storm, 0 if none.

        In a storm many units fail, which says little about each unit or about the next month. So a
        storm's failures are down-weighted to sum to the usual count for a period.
        """
        failed, (first, last), times = self.ending >= 0, self.extent, self.failures.time
        if not self.calendar or len(distinct := np.unique(times)) < 2:
            return failed.astype(float)
        width = max((last - first) / _CELLS, np.diff(distinct).min())
        cell = ((times - first) / width).astype(int)
        counts = pd.Series(np.bincount(cell))
        usual = counts.rolling(_LATELY, _LATELY // 3).quantile(0.75).bfill().clip(lower=1)
        is_storm = counts > _STORM * (usual + np.sqrt(usual))
        shares = failed.astype(float)
        shares[failed] = np.where(is_storm, usual / counts.clip(lower=1), 1)[cell]
        return shares

    @cached_property
    def repaired(self) -> Flags:
        """(spells,) Whether each comes after a failure of its unit."""
        return self.last_outage(Moments(self.spells.unit, self.spells.start)) >= 0

    @cached_property
    def extent(self) -> tuple[float, float]:
        """The first and the last time under observation."""
        return float(self.windows.start.min()), float(self.windows.end.max())

    @cached_property
    def longest(self) -> float:
        """The longest follow-up of any unit; or, if times are ages, the range of all ages."""
        first, last = self.extent
        return float(self.windows.extents().lengths.max()) if self.calendar else last - first

    @cached_property
    def common_modes(self) -> pd.Index:
        """The commonest modes, or none if there is only one."""
        common = self.modes.value_counts().index[:_MOST_MODES].sort_values()
        return common[: len(common) * (len(common) > 1)]

    def trace(self, name: str) -> Trace:
        """A signal's records, up to the time at which each unit was last seen."""
        trace = self.signals[name]()
        seen = trace.moments.time <= self.last_seen[trace.moments.unit]
        return trace if seen.all() else trace.at(seen)

    def until(self, ends: Floats) -> "Service":
        """The record as it stood when each unit had reached its time in `ends`."""
        windows, kept = self.windows, self.outages.start <= ends[self.outages.unit]
        windows = replace(windows, end=np.minimum(windows.end, ends[windows.unit]))
        return replace(
            self,
            last_seen=np.minimum(self.last_seen, ends),
            windows=windows[windows.lengths > 0],
            outages=self.outages[kept],
            modes=self.modes[kept],
        )

    def without_repeats(self, span: float) -> "Service":
        """Merge a unit's failures that are within 1% of `span`, such as duplicate tickets."""
        outages = self.outages
        firsts = np.flatnonzero(outages.sweep(pause=_REPEAT * span)[0])
        if len(firsts) == len(outages):
            return self
        merged = replace(outages[firsts], end=np.maximum.reduceat(outages.end, firsts))
        return replace(self, outages=merged, modes=self.modes[firsts])

    def has_fallen_silent(self) -> bool:
        """Whether the record goes on far too long after its last failure for that to be chance."""
        (first, last), times = self.extent, np.unique(self.outages.start)
        gap, due = last - times[-1], len(times) / (times[-1] - first + 1e-300)
        return bool(gap * due > _SILENCE and gap > 2 * np.diff(times, prepend=first).max())

    def running(self, moments: Moments) -> Moments:
        """Those of some moments at which the unit ran, each moved back to its log's last row."""
        if self.rows is not None:
            row = self.rows.latest(moments)
            moments = self.rows.at(row[row >= 0])
        spell = Moments(self.spells.unit, self.spells.start).latest(moments)
        return moments.at((spell >= 0) & (moments.time < self.spells.end[spell]))

    def spread(self, count: int, rng: np.random.Generator) -> Moments:
        """A stratified sample of at most `count` moments, uniform over the time at risk."""
        spells = self.spells
        passed = np.cumsum(spells.lengths * self.count[spells.unit])
        places = (np.arange(count) + rng.random(count)) / count * passed[-1]
        spell = np.searchsorted(passed, places).clip(max=len(passed) - 1)
        time = spells.end[spell] - (passed[spell] - places) / self.count[spells.unit[spell]]
        return self.running(Moments(spells.unit[spell], time))

    def follow_up(self, moments: Moments) -> FollowUp:
        """The time to failure or censoring from each moment. A log's failure is put mid-step."""
        spell = Moments(self.spells.unit, self.spells.start).latest(moments)
        length, failed = self.spells.end[spell] - moments.time, self.ending[spell] >= 0
        return FollowUp(length - failed * np.minimum(self.tick, length) / 2, failed, spell)

    def is_down(self, moments: Moments) -> Flags:
        return self.back_at(moments) > moments.time

    def back_at(self, moments: Moments) -> Floats:
        """The end of each unit's latest outage that had begun by then. NaN if it had had none."""
        return np.append(self.outages.end, np.nan)[self.last_outage(moments)]

    def last_outage(self, moments: Moments) -> Integers:
        """The place of each unit's latest outage that had begun by then, or -1."""
        return Moments(self.outages.unit, self.outages.start).latest(moments)
