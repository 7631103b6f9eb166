"""Every count, hour, availability, MTBF and MTTR that Kingpost gives, from exact times."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from kingpost.records.intervals import Intervals
from kingpost.runtime.arrays import Array, Flags, Floats


class Lengths(NamedTuple):
    """For each of some events, its length within the time observed."""

    whole: Floats
    added: Floats
    """The part of it that no earlier event of its series covers."""
    opens: Flags
    """Whether it starts an outage: no earlier event of its series is still open, or just ending."""

    @classmethod
    def of(
        cls, events: Intervals, windows: Intervals, scale: float, series: Array | None = None
    ) -> "Lengths":
        """The lengths in units of `scale`. Events are sorted by their `series`, or else by unit."""
        opens, reach = (events if series is None else replace(events, unit=series)).sweep()
        whole = windows.overlap(events) / scale
        added, rest = whole.copy(), events[~opens]
        added[~opens] = (
            windows.overlap(replace(rest, start=np.minimum(reach[~opens], rest.end))) / scale
        )
        return cls(whole, added, opens)


@dataclass(frozen=True)
class Account:
    """The failures of some groups, such as causes or units, and the figures of each group."""

    group: Array
    """(failures,) The number of each one's group."""
    repairs: Floats
    """(failures,) The length of each."""
    hours: Floats
    """(groups,) The time down, with overlaps counted once."""
    observed: Floats
    """(groups,) The time under observation."""

    @classmethod
    def of_events(cls, lengths: Lengths, group: Array, observed: Floats) -> "Account":
        """The account in which each event is a failure, whatever overlaps it."""
        return cls(group, lengths.whole, _sums(group, lengths.added, len(observed)), observed)

    @classmethod
    def of_outages(cls, lengths: Lengths, group: Array, observed: Floats) -> "Account":
        """The account in which events that overlap or touch are one failure, an outage."""
        outages = _sums(np.cumsum(lengths.opens) - 1, lengths.added, 0)
        return cls(
            group[lengths.opens], outages, _sums(group, lengths.added, len(observed)), observed
        )

    @cached_property
    def count(self) -> Array:
        """The number of failures."""
        return np.bincount(self.group, minlength=len(self.observed))

    @property
    def summed_hours(self) -> Floats:
        """The plain sum of the failures' lengths."""
        return _sums(self.group, self.repairs, len(self.observed))

    @property
    def availability(self) -> Floats:
        """The share of the time observed that was not down."""
        return 1 - _ratio(self.hours, self.observed)

    @property
    def mtbf(self) -> Floats:
        """The mean time between failures: the time up, over their number."""
        return _ratio(self.observed - self.hours, self.count)

    @property
    def mttr(self) -> Floats:
        """The mean time to repair: the mean length of a failure."""
        return _ratio(self.summed_hours, self.count)


def account_of(events: Intervals, windows: Intervals, scale: float) -> Account:
    """The account of one group of events, of which only those that meet the windows count."""
    events = events[windows.meets(events, at_the_close=True)]
    observed = windows.lengths.sum(keepdims=True) / scale
    return Account.of_events(
        Lengths.of(events, windows, scale), np.zeros(len(events), int), observed
    )


def _sums(group: Array, amounts: Floats, groups: int) -> Floats:
    return np.bincount(group, amounts, groups).astype(np.float64)


def _ratio(amounts: Array, totals: Array) -> Floats:
    return np.asarray(amounts / np.where(totals > 0, totals, np.nan))
