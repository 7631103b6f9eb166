"""Every count, hour, availability, MTBF and MTTR that Kingpost gives, from exact times."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from kingpost.kernels.groups import Sums
from kingpost.records.time.intervals import Intervals
from kingpost.runtime.arrays import Array, Flags, Floats


class Lengths(NamedTuple):
    """The lengths of some events within the observation windows, with and without overlaps."""

    whole: Floats
    added: Floats
    """Each length, less the part that earlier events of its series already cover."""
    opens: Flags
    """Whether each starts a new outage, as opposed to overlapping or touching an earlier event."""

    @classmethod
    def of(
        cls, events: Intervals, windows: Intervals, scale: float, kinds: Array | None = None
    ) -> "Lengths":
        """Each event's length within `windows`, divided by `scale`, with and without overlaps.

        Overlaps are sought within each unit or, given the events' `kinds`, each kind on each unit.
        """
        opens, reach = events.sweep(kinds)
        rest = events[overlapping := np.flatnonzero(~opens)]
        rest = replace(rest, start=np.minimum(reach[overlapping], rest.end))
        del reach
        whole = windows.overlap(events)
        whole /= scale
        added = whole.copy()
        added[overlapping] = windows.overlap(rest) / scale
        return cls(whole, added, opens)

    def outages(self) -> Floats:
        """The length of each outage: of an event that opens one, with those that overlap it."""
        return np.add.reduceat(self.added, np.flatnonzero(self.opens))


@dataclass(frozen=True)
class Account:
    """Count, downtime, availability, MTBF and MTTR by group, such as by cause or by unit."""

    repairs: Sums
    """Of the failures' durations."""
    down: Sums
    """Of the time that each event adds to the downtime, so that overlaps count once."""
    observed: Floats
    """Each group's time under observation."""

    @classmethod
    def of_events(cls, lengths: Lengths, group: Array, observed: Floats) -> "Account":
        """An account that counts every event as one failure, even if it overlaps another.

        `group` has each event's group index, and `observed` each group's time under observation.
        """
        repairs, down = (Sums.of(group, hours, len(observed)) for hours in lengths[:2])
        return cls(repairs, down, observed)

    @classmethod
    def of_outages(cls, lengths: Lengths, group: Array, observed: Floats) -> "Account":
        """An account that merges overlapping or touching events, and counts each outage once."""
        repairs = Sums.of(group[lengths.opens], lengths.outages(), len(observed))
        return cls(repairs, Sums.of(group, lengths.added, len(observed)), observed)

    @property
    def count(self) -> Array:
        """(groups,) The number of failures."""
        return self.repairs.size

    @property
    def hours(self) -> Floats:
        """(groups,) The time down, with overlaps counted once."""
        return self.down.total

    @property
    def summed_hours(self) -> Floats:
        """(groups,) The sum of the failures' durations, with overlaps counted more than once."""
        return self.repairs.total

    @property
    def availability(self) -> Floats:
        """(groups,) The share of the observed time that was not downtime."""
        return availability(self.hours, self.observed)

    @property
    def mtbf(self) -> Floats:
        """(groups,) The mean time between failures: uptime over failures, or NaN if none."""
        return mtbf(self.hours, self.observed, self.count)

    @property
    def mttr(self) -> Floats:
        """(groups,) The mean time to repair: a failure's mean duration, or NaN if none."""
        return mttr(self.summed_hours, self.count)


def availability(down: Floats, observed: Floats) -> Floats:
    return 1 - _ratio(down, observed)


def mtbf(down: Floats, observed: Floats, failures: Array) -> Floats:
    return _ratio(observed - down, failures)


def mttr(repairing: Floats, failures: Array) -> Floats:
    return _ratio(repairing, failures)


def account_of(events: Intervals, windows: Intervals, scale: float) -> Account:
    """The count, downtime, availability, MTBF and MTTR of these events as a single group.

    Time outside the observation `windows` is ignored, and durations are divided by `scale`.
    """
    events = events[windows.meets(events, at_the_close=True)]
    observed = windows.lengths.sum(keepdims=True) / scale
    return Account.of_events(
        Lengths.of(events, windows, scale), np.zeros(len(events), int), observed
    )


def _ratio(amounts: Array, totals: Array) -> Floats:
    return np.asarray(amounts / np.where(totals > 0, totals, np.nan))
