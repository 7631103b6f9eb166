"""Intervals of time on many units, and their arithmetic: merging, overlap and difference."""

from dataclasses import dataclass

import numpy as np

from kingpost.kernels.jit import fixed, part, routine
from kingpost.runtime.arrays import Array, Flags, Floats, Integers, ranges


@dataclass(frozen=True, eq=False)
class Intervals:
    """Half-open time intervals [start, end), each on a unit (machine), sorted by unit and start.

    Times are floats. An interval of zero length is a *moment*. Intervals are *disjoint* if none
    overlaps another of its unit.
    """

    unit: Array
    start: Floats
    end: Floats

    @classmethod
    def union(cls, *parts: "Intervals") -> "Intervals":
        """The time that any of the parts covers, as disjoint intervals. Parts may be unsorted."""
        return cls.sorted(*parts).merged()

    @classmethod
    def sorted(cls, *parts: "Intervals") -> "Intervals":
        """Concatenate the parts, and sort their intervals stably by unit and start."""
        unit, start, end = (
            np.concatenate([getattr(one, name) for one in parts])
            for name in ("unit", "start", "end")
        )
        return cls(unit, start, end)[np.lexsort((start, unit))]

    def __len__(self) -> int:
        return len(self.unit)

    def __getitem__(self, rows: Array | slice) -> "Intervals":
        return Intervals(self.unit[rows], self.start[rows], self.end[rows])

    @property
    def lengths(self) -> Floats:
        return self.end - self.start

    def previous(self, kinds: Array | None = None) -> Array:
        """For each interval, the position of the one before it on its unit, or -1 if it is first.

        With `kinds`, which are codes from 0 up, it is the one before it of the same kind.
        """
        kinds = np.zeros(len(self), np.int32) if kinds is None else kinds
        latest, found = np.full(int(kinds.max(initial=0)) + 1, -1), np.empty(len(self), np.int32)
        _previous(_units(self.unit), fixed(kinds, np.int32), latest, found)
        return found

    def sweep(self, kinds: Array | None = None, pause: float = 0) -> tuple[Flags, Floats]:
        """For each interval: whether it starts after all earlier ones of its unit have ended.

        It must start more than `pause` after. With `kinds`, only earlier ones of its kind count.
        Also returns the latest end among those earlier ones, which is -inf if there is none.
        """
        opens, reach = np.empty(len(self), bool), np.empty(len(self))
        _sweep(self.previous(kinds), *self._arrays[1:], float(pause), opens, reach)
        return opens, reach

    def added(self) -> "Intervals":
        """Each interval less the part that earlier ones of its unit cover, which may be all."""
        return Intervals(self.unit, self.sweep()[1].clip(self.start, self.end), self.end)

    def merged(self) -> "Intervals":
        """Join the intervals that overlap or touch, so that the result is disjoint."""
        firsts = np.flatnonzero(self.sweep()[0])
        ends = np.maximum.reduceat(self.end, firsts) if len(firsts) else self.end
        return Intervals(self.unit[firsts], self.start[firsts], ends)

    def overlap(self, others: "Intervals") -> Floats:
        """For each of the `others`, the length of it that these disjoint intervals cover."""
        found = np.empty(len(others))
        _overlap(*self._arrays, np.r_[0, np.cumsum(self.lengths)], *others._arrays, found)
        return found

    @property
    def _arrays(self) -> tuple[Integers, Floats, Floats]:
        return _units(self.unit), fixed(self.start, float), fixed(self.end, float)

    def meeting(self, others: "Intervals", at_the_close: bool = False) -> tuple[Integers, Integers]:
        """For each of the `others`, the index range first:stop of the intervals that it intersects.

        These intervals must be disjoint. One of the `others` that has zero length intersects even
        at an interval's very end. With `at_the_close`, so does a longer one that starts exactly
        where its unit's last interval ends.
        """
        first = search(self.unit, self.end, others.unit, others.start, inclusive=True)
        stop = search(self.unit, self.start, others.unit, others.end)
        moments = others.start == others.end
        if at_the_close:
            moments |= np.r_[self.unit, -1].astype(others.unit.dtype)[first] != others.unit
        if moments.any():
            unit, time = others.unit[moments], others.start[moments]
            first[moments] = search(self.unit, self.end, unit, time)
            stop[moments] = search(self.unit, self.start, unit, time, inclusive=True)
        return first, np.maximum(first, stop, out=stop)

    def meets(self, others: "Intervals", at_the_close: bool = False) -> Flags:
        """For each of the `others`, whether it intersects any of these disjoint intervals.

        With `at_the_close`, starting exactly at the end of its unit's last interval counts too.
        """
        first, stop = self.meeting(others, at_the_close)
        return stop > first

    def within(self, others: "Intervals") -> "Intervals":
        """The intersection of two sets of disjoint intervals."""
        return self.cut(others)[0]

    def cut(self, others: "Intervals") -> tuple["Intervals", Integers]:
        """The pieces of these intervals that lie in the disjoint `others`, and whose each is."""
        ours, theirs = ranges(*others.meeting(self))
        start = np.maximum(self.start[ours], others.start[theirs])
        return Intervals(
            self.unit[ours], start, np.minimum(self.end[ours], others.end[theirs])
        ), ours

    def without(self, others: "Intervals") -> "Intervals":
        """The set difference: these disjoint intervals less the time that `others` cover."""
        if not len(holes := Intervals.union(others[others.end > others.start])):
            return self
        units = np.union1d(self.unit, holes.unit)
        unit, far = np.r_[units, holes.unit], np.full(len(units), np.inf)
        starts, ends = np.r_[-far, holes.end], np.r_[far, holes.start]
        rest = Intervals(
            np.sort(unit), starts[np.lexsort((starts, unit))], ends[np.lexsort((ends, unit))]
        )
        return self.within(rest[rest.end > rest.start])

    def extents(self) -> "Intervals":
        """One interval for each unit, from the start of its first to the latest of their ends."""
        firsts = np.flatnonzero(np.diff(self.unit, prepend=-1))
        ends = np.maximum.reduceat(self.end, firsts) if len(firsts) else self.end
        return Intervals(self.unit[firsts], self.start[firsts], ends)


def search(
    units: Array, times: Floats, unit: Array, time: Floats, *, inclusive: bool = False
) -> Integers:
    """`np.searchsorted` of the pairs (`unit`, `time`) in the sorted pairs (`units`, `times`).

    Returns for each the number of pairs before it, and if `inclusive` also those equal to it.
    """
    found = np.empty(len(unit), np.int64)
    _search(_units(units), fixed(times, float), _units(unit), fixed(time, float), inclusive, found)
    return found


def _units(codes: Array) -> Array:
    """Codes for a kernel. A long list has them in 32 bits, and must not be copied."""
    return fixed(codes, np.int32 if codes.dtype == np.int32 else np.int64)


@routine
def _previous(unit: Array, kind: Array, latest: Integers, found: Array) -> None:
    for row in range(unit.size):
        before = latest[kind[row]]
        found[row] = before if before >= 0 and unit[before] == unit[row] else -1
        latest[kind[row]] = row


@routine
def _sweep(
    previous: Array, start: Floats, end: Floats, pause: float, opens: Flags, reach: Floats
) -> None:
    for row in range(start.size):
        before = previous[row]
        reach[row] = max(reach[before], end[before]) if before >= 0 else -np.inf
        opens[row] = reach[row] == -np.inf or start[row] > reach[row] + pause


@routine
def _search(
    units: Integers, times: Floats, unit: Integers, time: Floats, inclusive: bool, found: Integers
) -> None:
    at = 0
    for i in range(unit.size):
        # Most lie where the one before them does, and need no search.
        is_past = at == 0 or _is_before(units[at - 1], times[at - 1], unit[i], time[i], inclusive)
        if not is_past or (
            at < units.size and _is_before(units[at], times[at], unit[i], time[i], inclusive)
        ):
            at = _place(units, times, unit[i], time[i], inclusive)
        found[i] = at


@routine
def _overlap(
    units: Integers,
    starts: Floats,
    ends: Floats,
    before: Floats,
    unit: Integers,
    start: Floats,
    end: Floats,
    found: Floats,
) -> None:
    """`before` has the total length of the intervals before each of the first set."""
    first = units.size
    for i in range(unit.size):
        # Most begin in the same interval as the one before them, and need no search.
        is_alike = first < units.size and units[first] == unit[i]
        if not (is_alike and starts[first] <= start[i] < ends[first]):
            first = _place(units, ends, unit[i], start[i], True)
        if first == units.size or units[first] != unit[i] or starts[first] >= end[i]:
            found[i] = 0.0
            continue
        found[i] = min(ends[first], end[i]) - max(starts[first], start[i])
        last = first if end[i] <= ends[first] else _place(units, starts, unit[i], end[i], False) - 1
        if last > first:
            between = before[last] - before[first + 1]
            found[i] += between + (min(ends[last], end[i]) - starts[last])


@part
def _place(units: Integers, times: Floats, unit: int, time: float, inclusive: bool) -> int:
    low, high = 0, units.size
    while low < high:
        middle = (low + high) // 2
        if _is_before(units[middle], times[middle], unit, time, inclusive):
            low = middle + 1
        else:
            high = middle
    return low


@part
def _is_before(its_unit: int, its_time: float, unit: int, time: float, inclusive: bool) -> bool:
    is_earlier = its_time <= time if inclusive else its_time < time
    return its_unit < unit or (its_unit == unit and is_earlier)
