"""The rows of a log in time: which row follows which, and how long each lasts."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray

from kingpost.records.time.calendar import Step
from kingpost.records.time.clock import count_steps
from kingpost.records.time.grid import Grid
from kingpost.records.time.intervals import Intervals
from kingpost.records.views.log import Log
from kingpost.runtime.arrays import Array, Flags, Floats, Integers
from kingpost.runtime.cluster import Bulk
from kingpost.runtime.errors import InputError
from kingpost.runtime.text import duration

_MEMORY = 6  # A row looks back over one in so many of a unit's rows, so that most can.
_MOST_HISTORY = 30_000  # rows: more than any lookback, and within two bytes


@dataclass(frozen=True, eq=False)
class Timeline(Bulk):
    """The rows of a log in time order, one unit after another, of which some are usable."""

    grid: Grid
    windows: Intervals
    """When each unit was observed."""
    position: Floats
    """(rows,) The time, in steps."""
    usable: Flags
    time_unit: str = "row"
    """The unit in which results give lengths of time."""
    unit_length: float = 1.0
    """The length of one `time_unit` in the clock's float time."""

    @classmethod
    def of(cls, log: Log) -> Self:
        step, times = log.grid.step, log.times
        position = step.positions(times, times.min()) if step else log.grid.start - 1
        length = log.clock.length(log.time_unit) if log.clock.length("hour") else None
        return cls(log.grid, log.windows, position, log.usable, log.time_unit, length or 1.0)

    @property
    def step(self) -> Step | None:
        """The usual distance between rows. None if the log has no times."""
        return self.grid.step

    @property
    def unit(self) -> Array:
        """(rows,) The number of each row's unit."""
        return self.grid.unit

    @cached_property
    def follows(self) -> Flags:
        """(rows,) Whether the row and the one before it are usable, and have no gap between."""
        return self.grid.follows & self.usable & np.roll(self.usable, 1)

    @cached_property
    def units(self) -> list[slice]:
        """The rows of each unit."""
        limits = [0, *(np.flatnonzero(np.diff(self.unit)) + 1), len(self.unit)]
        return list(map(slice, limits[:-1], limits[1:]))

    @cached_property
    def _limits(self) -> Integers:
        return np.searchsorted(self.unit, np.arange(self.unit[-1] + 2))

    @property
    def age(self) -> Floats:
        """(rows,) The time since the unit's first row, in steps."""
        return np.asarray(self.position - self.position[self._limits[self.unit]])

    @cached_property
    def moment(self) -> Floats:
        """(rows,) The position on a clock that all units share. With no times, they start alike."""
        return self.position if self.step else self.age

    @cached_property
    def memory(self) -> int:
        """The longest lookback allowed, in rows: a fraction of the median unit's rows."""
        usual = np.median(np.diff(self._limits)[self.unit])
        return int(np.clip(usual // _MEMORY, 1, _MOST_HISTORY))

    @cached_property
    def history(self) -> NDArray[np.int16]:
        """(rows,) The number of earlier rows of the same unit, capped at `memory`."""
        earlier = np.arange(len(self.unit)) - self._limits[self.unit]
        return earlier.clip(max=self.memory).astype(np.int16)

    @cached_property
    def durations(self) -> Floats:
        """(rows,) The observed time that each row represents, in sampling steps; 0 if unusable."""
        return self.windows.overlap(self.grid.territories()) / self.grid.tick * self.usable

    @cached_property
    def length(self) -> float:
        """The total time under observation, in sampling steps."""
        return float(self.durations.sum())

    @property
    def step_length(self) -> float:
        """The length of one step, in `time_unit`."""
        return self.grid.tick / self.unit_length

    def in_words(self, rows: float) -> str:
        """So many rows as a length of time, such as "3 hours"."""
        if self.step and self.step.kind == "clock":
            return duration(rows * self.step.size, "second")
        dated = self.step and self.step.kind != "number"
        return self.step.span(rows) if self.step and dated else f"{rows:g} rows"

    def rows_in(self, span: str | float, option: str) -> int:
        """The number of rows that cover a span such as "2h". A bare number counts rows.

        Raises InputError, which names `option`, if that is negative or over the longest lookback.
        """
        if not 0 <= (rows := count_steps(span, self.step, option)) <= self.memory:
            raise InputError(f"{option} may cover up to {self.memory:,} rows, so not {span!r}.")
        return int(np.ceil(rows))

    def within(self, rows: Flags) -> Self:
        """A copy in which only the usable rows that are in the mask `rows` stay usable."""
        return replace(self, usable=self.usable & rows)

    def shifted(self, rows: Integers, by: int | Integers) -> Integers:
        """Row numbers moved by `by`, and clipped to their unit's rows. The arguments broadcast."""
        unit = self.unit[rows]
        return np.asarray(np.clip(rows + by, self._limits[unit], self._limits[unit + 1] - 1))

    def runs(self, flags: Flags) -> tuple[Integers, Integers]:
        """The first row of each unbroken run of usable true rows, and the row after its last."""
        flags = flags & self.usable
        continues = np.append(flags & self.follows & np.roll(flags, 1), False)
        return np.flatnonzero(flags & ~continues[:-1]), np.flatnonzero(flags & ~continues[1:]) + 1

    def begin_runs(self, rows: Integers) -> Flags:
        """For ascending row numbers, whether each starts a run of consecutive usable rows."""
        return (np.diff(rows, prepend=-2) > 1) | ~self.follows[rows]

    def blocks(self, count: int, among: Integers | slice = slice(None)) -> Integers:
        """(rows,) Each row's period, numbered from 0, when time is cut into `count` periods.

        Each period holds about equally many of the rows `among`.
        """
        limits = np.quantile(self.position[among], np.arange(1, count) / count)
        return np.searchsorted(limits, self.position)

    def at_risk(self, down: Flags) -> Flags:
        """A mask of the rows that directly follow a row that is not `down`, both being usable."""
        return self.follows & ~np.roll(down, 1)

    def held_out(self, share: float, rng: np.random.Generator) -> Flags:
        """A mask of the test rows for validation: the latest `share` of the usable rows."""
        return self.position > np.quantile(self.position[self.usable], 1 - share)


class Trials(Timeline):
    """A timeline of independent rows. Each is a unit of its own, so that none follows another."""

    memory = 0

    @classmethod
    def of(cls, log: Log) -> Self:
        grid = Grid.numbered(np.arange(len(log.usable), dtype=np.int32))
        return cls(grid, grid.windows(np.flatnonzero(log.usable)), grid.start - 1, log.usable)

    def at_risk(self, down: Flags) -> Flags:
        return self.usable

    def held_out(self, share: float, rng: np.random.Generator) -> Flags:
        return rng.random(len(self.usable)) < share
