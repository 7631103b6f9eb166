"""Time cut into periods: those of the calendar, and equal ones for the timeline."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from kingpost.files import limits
from kingpost.kernels.groups import Sums
from kingpost.records.ledger import Ledger
from kingpost.records.time.clock import Clock
from kingpost.records.time.intervals import Intervals, search
from kingpost.runtime.arrays import BLOCK, Array, Floats, Integers, blocks, ranges

CALENDAR = {
    "year": ("Y", "{0:%Y}"),
    "quarter": ("Q", "{0:%Y}-Q{0.quarter}"),
    "month": ("M", "{0:%Y-%m}"),
    "week": ("W", "{0:%G-W%V}"),
    "day": ("D", "{0:%Y-%m-%d}"),
}
"""Each kind of period, longest first: pandas' frequency, and how any of its days writes it."""
_EQUAL_PERIODS, _CAUSES_SHOWN = 48, 5


class Periods(NamedTuple):
    """Consecutive periods, each of which includes its start and not its end."""

    edges: Floats
    names: pd.DataFrame
    """A row for each period, and a column for each kind that was asked for, such as "month"."""

    @classmethod
    def covering(cls, first: float, last: float, kinds: Sequence[str], clock: Clock) -> "Periods":
        """The periods of the local calendar from `first` to `last`; or one, with no `kinds`."""
        if not kinds:
            return cls(np.array([first, last]), pd.DataFrame(index=[0]))
        since, until = clock.local([first, last])
        each = [pd.period_range(since, until, freq=CALENDAR[kind][0]) for kind in kinds]
        starts = np.unique(np.concatenate([periods.start_time for periods in each]))
        starts = starts[starts >= max(periods[0].start_time for periods in each)]
        end = min((periods[-1] + 1).start_time for periods in each)
        edges = pd.DatetimeIndex(np.r_[starts, [end.to_datetime64()]])
        names = {kind: edges[:-1].map(CALENDAR[kind][1].format) for kind in kinds}
        return cls(clock.from_local(edges), pd.DataFrame(names))

    def of(self, times: Floats) -> Integers:
        """The period in which each time lies."""
        inner = self.edges[1:-1]
        # Unlike NumPy's, this search is quick when times come in order.
        return search(
            np.zeros(len(inner), int), inner, np.zeros(len(times), int), times, inclusive=True
        )


class Cells(NamedTuple):
    """Some pairs of a group and a period, in that order, for which amounts are summed."""

    periods: Periods
    keys: Integers
    """Of each pair: group × the number of periods + period. They are sorted."""

    @classmethod
    def touched(cls, periods: Periods, group: Array, start: Floats, end: Floats) -> "Cells":
        """The pairs in which any of these intervals lies, so that empty ones cost nothing."""
        first, last = (_keys(periods, group, times).astype(np.float64) for times in (start, end))
        runs = Intervals.union(Intervals(np.zeros(len(first), np.int8), first, last + 1))
        remedy = "Give fewer, or longer periods."
        limits.check(runs.lengths.sum(), limits.GROUPS, "groups", "--by", remedy)
        return cls(periods, ranges(runs.start.astype(np.int64), runs.end.astype(np.int64))[1])

    @classmethod
    def every(cls, periods: Periods, groups: int) -> "Cells":
        start, end = (np.full(groups, edge) for edge in periods.edges[[0, -1]])
        return cls.touched(periods, np.arange(groups), start, end)

    @property
    def group(self) -> Integers:
        return self.keys // (len(self.periods.edges) - 1)

    @property
    def period(self) -> Integers:
        return self.keys % (len(self.periods.edges) - 1)

    def sums(self, group: Array, times: Floats, amounts: Array | None) -> Floats:
        """For each cell, the amounts (or the count) of its group whose times lie in its period."""
        return np.bincount(self._places(group, times), amounts, len(self.keys)).astype(np.float64)

    def lengths(self, group: Array, start: Floats, end: Floats) -> Floats:
        """For each cell, the length of its group's intervals that lies in its period."""
        edges, period, size = self.periods.edges, self.period, len(self.keys)
        (begun, left), closes = np.zeros((2, size)), edges[period + 1]
        for sign, times in ((1, start), (-1, end)):
            for rows in blocks(len(times), max(size, BLOCK)):
                place = self._places(group[rows], times[rows])
                sums = Sums.of(place, closes[place] - times[rows], size)
                begun += sign * sums.size
                left += sign * sums.total
        return np.asarray(((begun.cumsum() - begun) * np.diff(edges)[period] + left).clip(0))

    def _places(self, group: Array, times: Floats) -> Integers:
        keys = _keys(self.periods, group, times)
        has_all = len(self.keys) and self.keys[-1] == len(self.keys) - 1
        return keys if has_all else self.keys.searchsorted(keys)


def _keys(periods: Periods, group: Array, times: Floats) -> Integers:
    return group.astype(np.int64) * (len(periods.edges) - 1) + periods.of(times)


def by_lane(
    ledger: Ledger,
    names: pd.Series,
    cause: Array,
    start: Floats,
    amounts: Floats | None,
    lasting: bool,
) -> pd.DataFrame:
    """The amounts, or else the events, in equal periods, for the costliest causes.

    If `lasting`, the amounts are hours that run from each `start`.
    """
    periods = Periods(np.linspace(*ledger.span, _EQUAL_PERIODS + 1), pd.DataFrame())
    shown = names[:_CAUSES_SHOWN]
    lane = np.full(len(names), len(shown), np.int8)
    lane[shown.index] = np.arange(len(shown))
    labels = [*shown, "All others"][: len(names)]
    cells, hour = Cells.every(periods, len(labels)), ledger.clock.hour
    if lasting and amounts is not None:
        sums = cells.lengths(lane[cause], start, start + amounts * hour) / hour
    else:
        sums = cells.sums(lane[cause], start, amounts)
    return pd.DataFrame(
        {
            "name": np.repeat(labels, _EQUAL_PERIODS),
            "time": ledger.clock.times(np.tile(periods.edges[:-1], len(labels))),
            "amount": sums,
        }
    )
