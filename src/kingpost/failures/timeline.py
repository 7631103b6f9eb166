"""The rows of a log in time: which follow which, and where failures start."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from kingpost.records.calendar import Step
from kingpost.records.log import Log

Rows = NDArray[np.int64]
Flags = NDArray[np.bool_]
Floats = NDArray[np.float64]

DAY = 86_400


class Moments(NamedTuple):
    """Rows at which to look at the signals."""

    row: Rows
    history: Rows
    """How many earlier rows each may look back on."""


@dataclass(frozen=True, eq=False)
class Timeline:
    ordered: bool
    """False if the rows are separate trials."""
    step: Step | None
    position: Floats
    """(rows,) in steps"""
    unit: NDArray[np.int32]
    usable: Flags
    follows: Flags
    """(rows,) whether the row before is the same unit's, usable, and not long ago."""

    @classmethod
    def of(cls, log: Log, ordered: bool) -> "Timeline":
        step, position = None, np.arange(len(log.usable), dtype=float)
        if log.time is not None and ordered:
            step = Step.infer(*(log.time[rows] for rows in _by_unit(log.unit)))
            position = step.positions(log.time, log.time.min())
        follows = np.zeros(len(position), bool)
        if ordered:
            elapsed = np.diff(position)
            # In a log written on change, a long wait for the next row is no gap.
            short, long = np.quantile(elapsed, [0.2, 0.8])
            near = elapsed <= (3 * max(long, 1) if long <= 1.5 * short else 30 * long)
            follows[1:] = near & (np.diff(log.unit) == 0) & log.usable[:-1] & log.usable[1:]
        return cls(ordered, step, position, log.unit, log.usable, follows)

    @cached_property
    def units(self) -> list[slice]:
        return _by_unit(self.unit)

    @cached_property
    def _limits(self) -> Rows:
        return np.searchsorted(self.unit, np.arange(self.unit[-1] + 2))

    @cached_property
    def memory(self) -> int:
        """The most rows that anything looks back: few enough that most rows have that many."""
        usual = np.median(np.diff(self._limits)[self.unit])
        return max(1, int(usual) // 6) if self.ordered else 0

    @cached_property
    def durations(self) -> Floats:
        """(rows,) the steps for which each row stands: until the next, or one before a gap."""
        until_next = np.where(self.follows[1:], np.diff(self.position), 1)
        return np.asarray(np.append(until_next, 1.0) * self.usable)

    @cached_property
    def length(self) -> float:
        return float(self.durations.sum())

    @property
    def time_unit(self) -> str:
        """That of lengths of time in results."""
        if self.step is None:
            return "row"
        if self.step.kind == "clock":
            return "day" if self.step.size >= DAY else "hour" if self.step.size >= 60 else "minute"
        return "time unit" if self.step.kind == "number" else self.step.kind

    @property
    def step_length(self) -> float:
        """In that unit."""
        seconds = {"day": DAY, "hour": 3600, "minute": 60}
        return self.step.size / seconds.get(self.time_unit, 1) if self.step else 1.0

    def rows_of(self, unit: int) -> slice:
        return slice(self._limits[unit], self._limits[unit + 1])

    def moments(self, rows: Rows) -> Moments:
        return Moments(rows, np.minimum(rows - self._limits[self.unit[rows]], self.memory))

    def shifted(self, rows: Rows, by: int | Rows) -> Rows:
        """So many rows later, as far as the unit's rows go."""
        unit = self.unit[rows]
        return np.asarray(np.clip(rows + by, self._limits[unit], self._limits[unit + 1] - 1))

    def around(self, rows: Rows, lags: Rows) -> Moments:
        """Every lag of the first row, then of the second, and so on."""
        return self.moments(self.shifted(np.repeat(rows, len(lags)), np.tile(lags, len(rows))))

    def runs(self, flags: Flags) -> tuple[Rows, Rows]:
        """The first row of each unbroken run of usable true rows, and the row after its last."""
        flags = flags & self.usable
        continues = np.append(flags & self.follows & np.roll(flags, 1), False)
        return np.flatnonzero(flags & ~continues[:-1]), np.flatnonzero(flags & ~continues[1:]) + 1

    def begin_runs(self, rows: Rows) -> Flags:
        """Which of some rising rows begin an unbroken run of them."""
        return np.asarray((np.diff(rows, prepend=-2) > 1) | ~self.follows[rows])

    def at_risk(self, down: Flags) -> Flags:
        """The rows in which a failure could be seen to start."""
        return self.follows & ~np.roll(down, 1) if self.ordered else self.usable

    def rows_since(self, flags: Flags, rows: Rows) -> Rows:
        """How far back from each row the last true one before it lies."""
        marks = np.append(-len(flags), np.flatnonzero(flags))
        return np.asarray(rows - marks[np.searchsorted(marks, rows) - 1])

    def blocks(self, count: int) -> Rows:
        """(rows,) which of `count` equally full stretches of time each row is in."""
        return np.searchsorted(
            np.quantile(self.position, np.arange(1, count) / count), self.position
        )

    def in_words(self, rows: float) -> str:
        return (
            self.step.span(rows) if self.step and self.step.kind != "number" else f"{rows:g} rows"
        )


@dataclass(frozen=True, eq=False)
class Episodes:
    """The spells in which the system is down, or its output is in the lowest twentieth."""

    down: Flags
    starts: Rows
    stops: Rows
    onsets: Rows
    """The starts that were seen to happen."""
    independent: int
    """Their number, counting a burst of them once."""
    tolerance: int
    """Things that start so few rows apart start together."""
    aftermath: int
    """The rows after a start in which its effects show."""

    @classmethod
    def of(cls, outcome: NDArray[Any], timeline: Timeline) -> "Episodes":
        if outcome.dtype != bool:
            usable = outcome[timeline.usable]
            outcome = (outcome <= np.quantile(usable, 0.05)) & (outcome < usable.max())
        down = outcome & timeline.usable
        starts, stops = timeline.runs(down)
        length, spacing = np.median(stops - starts), timeline.usable.sum() / len(starts)
        relapses = (starts[1:] - stops[:-1] < min(length, spacing / 10)) & (
            np.diff(timeline.unit[starts]) == 0
        )
        return cls(
            down,
            starts,
            stops,
            onsets=starts[timeline.at_risk(down)[starts]],
            independent=len(starts) - int(relapses.sum()) * timeline.ordered,
            tolerance=int(np.clip(length / 4, 1, 64)),
            aftermath=int(np.clip(min(2 * length, spacing / 4), 4, 1024)),
        )


def at_most(count: int, rows: Rows, rng: np.random.Generator) -> Rows:
    return rows if len(rows) <= count else np.sort(rng.choice(rows, count, replace=False))


def _by_unit(unit: NDArray[np.int32]) -> list[slice]:
    limits = [0, *(np.flatnonzero(np.diff(unit)) + 1), len(unit)]
    return list(map(slice, limits[:-1], limits[1:]))
