"""The rows in which a failure could start, and those in which one does."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from kingpost.failures.timeline import Timeline
from kingpost.runtime.arrays import Flags, Floats, Integers, scattered
from kingpost.runtime.cluster import Bulk

_MOST_CASES = 5000  # More would add time, and next to no power.
_LEAST_CONTROLS = 6000  # and otherwise two for each case
_REACH = 16, 1200  # rows, however frequent or rare the failures


@dataclass(frozen=True, eq=False)
class RiskSet(Bulk):
    """The time at risk and the failures, with a sample of rows on which terms are screened."""

    timeline: Timeline
    time: Floats
    """(rows,) Each row's time at risk, in steps."""
    cases: Integers
    """The rows in which a failure starts."""
    sample: Integers
    """The cases, followed by other rows at risk."""
    weight: float
    """The sampling weight of those other rows, the controls."""

    @classmethod
    def of(cls, timeline: Timeline, starts: Flags, at_risk: Flags) -> Self | None:
        """Build the risk set. None unless the rows `at_risk` have both cases and controls."""
        time = timeline.durations * at_risk
        cases = evenly(_MOST_CASES, np.flatnonzero(starts & (time > 0)))
        others = time > 0
        others[cases] = False
        if not len(cases) or not np.any(others & ~starts):
            return None
        controls = evenly(max(_LEAST_CONTROLS, 2 * len(cases)), np.flatnonzero(others))
        return cls(timeline, time, cases, np.r_[cases, controls], others.sum() / len(controls))

    @cached_property
    def sample_time(self) -> Floats:
        """(sample,) The time at risk that each row stands for."""
        is_case = np.arange(len(self.sample)) < len(self.cases)
        return self.time[self.sample] * np.where(is_case, 1, self.weight)

    @cached_property
    def spacing(self) -> float:
        """The mean time at risk for each failure, in steps."""
        return float(self.time.sum() / len(self.cases))

    @property
    def reach(self) -> int:
        """The longest lag, in rows, at which a cause may act: about half the time to failure."""
        return int(min(self.timeline.memory, np.clip(self.spacing / 2, *_REACH)))


def evenly(count: int, rows: Integers) -> Integers:
    """A stratified sample of at most `count` rows, one from each of so many equal blocks.

    The golden-ratio sequence picks within a block, so it needs no seed and aliases no cycle.
    """
    if len(rows) <= count:
        return rows
    edges = np.arange(count + 1) * len(rows) // count
    within = scattered(np.arange(count))
    return np.asarray(rows[edges[:-1] + (within * np.diff(edges)).astype(int)])
