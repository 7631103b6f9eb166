"""Units' rows in time, as they are learnt from or scored, and how long each row had to wait."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from kingpost.records.time.sampling import find_gaps
from kingpost.runtime.arrays import Array, Codes, Flags, Floats, Integers

_RECURRING = 0.99  # Waits up to this quantile are routine, as nights and weekends are.


@dataclass(frozen=True, eq=False)
class Runs:
    """Rows in time order, one unit after another. Times are in the result's unit."""

    codes: Codes
    """(signals, rows)"""
    unit: Array
    time: Floats
    age: Floats
    """Since the unit last came back from a failure, or else since it began."""
    running: Flags

    @cached_property
    def firsts(self) -> Integers:
        """(rows,) The first row of each one's unit."""
        return np.searchsorted(self.unit, self.unit)

    @cached_property
    def lasts(self) -> Integers:
        """(units,) The last row of each."""
        return np.flatnonzero(np.diff(self.unit, append=-1))


class Waits(NamedTuple):
    """For each row: the time to its unit's next failure, or for which it was seen to have none."""

    length: Floats
    failed: Flags
    ending: Integers
    """The row in which that wait ended."""

    @classmethod
    def of(cls, runs: Runs, down: Flags, span: float) -> "Waits":
        """A wait goes on through planned stops, nights and weekends, but not through a long gap."""
        steps, within_unit = np.diff(runs.time), np.diff(runs.unit) == 0
        broken = ~within_unit
        broken[within_unit] = find_gaps(steps[within_unit], _RECURRING) & (
            steps[within_unit] > span
        )
        ends = np.flatnonzero(down | np.append(broken, True))
        ending = ends[np.searchsorted(ends, np.arange(len(down)))]
        return cls(runs.time[ending] - runs.time, down[ending] & runs.running, ending)

    def at(self, rows: Integers) -> "Waits":
        return Waits(*(own[rows] for own in self))  # type: ignore[arg-type]

    def known(self, span: float) -> Flags:
        """Where it is known whether, and when, a failure came within a span."""
        return self.failed | (self.length >= span)

    def within(self, span: float) -> Flags:
        return self.failed & (self.length <= span * (1 + 1e-9))


def ages(unit: Array, time: Floats, down: Flags, origins: Floats) -> Floats:
    """(rows,) The time since each unit was last down, or since its `origins`, which are by row."""
    last = np.maximum.accumulate(np.where(down, np.arange(len(down)), -1))
    return np.asarray(
        time
        - np.where((last >= 0) & (unit[last] == unit), np.maximum(time[last], origins), origins)
    )


def kaplan_meier(length: Floats, failed: Flags, weights: Floats, grid: Floats) -> Floats:
    """(grid,) The chance of lasting beyond each time, or NaN once none is left to show it."""
    place = np.searchsorted(grid, length * (1 - 1e-9))
    ended, lost = (
        np.bincount(place, own, len(grid) + 1) for own in (weights * failed, weights * ~failed)
    )
    # Those that were lost between two times of the grid were at risk for half of that step.
    at_risk = (np.cumsum((ended + lost)[::-1])[::-1] - lost / 2)[:-1]
    survival = np.cumprod(1 - ended[:-1] / at_risk.clip(1e-300))
    return np.where((at_risk > 0) | (survival <= 1e-9), survival, np.nan)
