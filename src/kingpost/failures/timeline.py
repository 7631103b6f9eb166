"""The rows of a log in time: which row follows which, and how long each lasts."""

import math
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from kingpost.files import cells
from kingpost.records.calendar import Step
from kingpost.records.events.exact import Exact, find_gaps
from kingpost.records.events.grid import read_step
from kingpost.records.log import Log
from kingpost.runtime.arrays import Flags, Floats, Integers
from kingpost.runtime.cluster import Bulk
from kingpost.runtime.errors import InputError
from kingpost.runtime.text import duration

DAY = 86_400
_SECONDS = {"day": DAY, "hour": 3600, "minute": 60}
_MEMORY = 6  # A row looks back over one in so many of a unit's rows, so that most can.
_MOST_HISTORY = 30_000  # rows: more than any lookback, and within two bytes


class Outages(NamedTuple):
    """Each outage's first row, the row after its last, and its length in steps."""

    first: Integers
    stop: Integers
    lengths: Floats
    spells: Flags | None
    """Which of the exact outages these are."""


@dataclass(frozen=True, eq=False)
class Timeline(Bulk):
    """Rows in time order, one unit after another."""

    step: Step | None
    """None if the log has no times."""
    position: Floats
    """(rows,) The time, in steps."""
    unit: NDArray[np.int32]
    usable: Flags
    follows: Flags
    """(rows,) Whether the row before is the same unit's, usable, and not long ago."""
    exact: Exact | None = None

    @classmethod
    def of(cls, log: Log) -> Self:
        step, position = None, np.arange(len(log.usable), dtype=float)
        if log.time is not None:
            step = Step.infer(*(log.time[rows] for rows in _by_unit(log.unit)))
            position = step.positions(log.time, log.time.min())
        within = np.diff(log.unit) == 0
        near = ~find_gaps(np.where(within, np.diff(position), 1).clip(1e-9))
        follows = near & within & log.usable[:-1] & log.usable[1:]
        return cls(step, position, log.unit, log.usable, np.append(False, follows), log.exact)

    @cached_property
    def units(self) -> list[slice]:
        """The rows of each unit."""
        return _by_unit(self.unit)

    @cached_property
    def _limits(self) -> Integers:
        return np.searchsorted(self.unit, np.arange(self.unit[-1] + 2))

    @cached_property
    def memory(self) -> int:
        """The most rows that anything looks back: few enough that most rows have that many."""
        usual = np.median(np.diff(self._limits)[self.unit])
        return int(np.clip(usual // _MEMORY, 1, _MOST_HISTORY))

    @cached_property
    def history(self) -> NDArray[np.int16]:
        """(rows,) How many earlier rows each may look back on."""
        return (
            (np.arange(len(self.unit)) - self._limits[self.unit])
            .clip(max=self.memory)
            .astype(np.int16)
        )

    @cached_property
    def durations(self) -> Floats:
        """(rows,) The steps for which each row stands: until the next, or one before a gap."""
        if self.exact:
            return np.where(self.usable, self.exact.grid.lengths / self.exact.grid.step, 0)
        until_next = np.where(self.follows[1:], np.diff(self.position), 1)
        return np.where(self.usable, np.append(until_next, 1.0), 0)

    @property
    def outages_last(self) -> bool:
        """False if failures are moments. Then there is no downtime, and shares are of failures."""
        spells = self.exact and self.exact.outages
        return not spells or bool((spells.end > spells.start).any())

    @cached_property
    def down_durations(self) -> Floats:
        """(rows,) The steps of downtime in a row in which the system is down; or its failures."""
        if self.exact and (spells := self.exact.outages):
            if self.outages_last:
                return self.exact.spread(spells) * self.usable
            return self.exact.shared(spells, np.ones(len(spells.start))) * self.usable
        return self.durations

    def counted_shares(self, counted: Flags) -> Floats:
        """(exact outages,) The share of each one's rows that are `counted`."""
        spells, rows = self.exact and self.exact.outages, np.r_[0, np.cumsum(counted)]
        assert spells
        return np.asarray((rows[spells.stop] - rows[spells.first]) / (spells.stop - spells.first))

    def outages(self, down: Flags) -> Outages:
        """The outages within some rows of downtime, at their exact times if those are known."""
        if self.exact and (spells := self.exact.outages):
            share = self.counted_shares(down & self.usable)
            kept = share > 0
            lengths = share * (spells.end - spells.start) / self.exact.grid.step
            lengths *= 1 if self.outages_last else np.nan
            return Outages(spells.first[kept], spells.stop[kept], lengths[kept], kept)
        starts, stops = self.runs(down)
        elapsed = np.append(0, np.cumsum(self.durations))
        return Outages(starts, stops, elapsed[stops] - elapsed[starts], None)

    @cached_property
    def length(self) -> float:
        """The steps under observation."""
        return float(self.durations.sum())

    @property
    def time_unit(self) -> str:
        """The unit in which results give lengths of time."""
        if self.step is None:
            return "row"
        if self.step.kind == "clock":
            return "day" if self.step.size >= DAY else "hour" if self.step.size >= 60 else "minute"
        return "time unit" if self.step.kind == "number" else self.step.kind

    @property
    def step_length(self) -> float:
        """One step, in `time_unit`."""
        return self.step.size / _SECONDS.get(self.time_unit, 1) if self.step else 1.0

    def in_words(self, rows: float) -> str:
        """So many rows as a length of time, such as "3 hours"."""
        if self.step and self.step.kind == "clock":
            return duration(rows * self.step.size, "second")
        dated = self.step and self.step.kind != "number"
        return self.step.span(rows) if self.step and dated else f"{rows:g} rows"

    def rows_in(self, span: str | float, option: str) -> int:
        """The rows that cover a span such as "2h". A bare number counts rows."""
        rows = cells.number(str(span))
        if rows is None and self.step and self.step.kind == "clock":
            with suppress(InputError):
                rows = read_step(span, dated=True) / 1e6 / self.step.size
        if rows is None or not 0 <= rows <= self.memory:
            raise InputError(
                f"{option} is a number of rows up to {self.memory:,} or, in a log with dates, a "
                f"span such as 10min. It cannot be {span!r}."
            )
        return math.ceil(rows)

    def within(self, rows: Flags) -> Self:
        """The timeline in which only some of its usable rows are."""
        follows = self.follows & rows & np.roll(rows, 1)
        return replace(self, usable=self.usable & rows, follows=follows)

    def shifted(self, rows: Integers, by: int | Integers) -> Integers:
        """The rows so many later, as far as their unit's rows go. The arguments broadcast."""
        unit = self.unit[rows]
        return np.asarray(np.clip(rows + by, self._limits[unit], self._limits[unit + 1] - 1))

    def runs(self, flags: Flags) -> tuple[Integers, Integers]:
        """The first row of each unbroken run of usable true rows, and the row after its last."""
        flags = flags & self.usable
        continues = np.append(flags & self.follows & np.roll(flags, 1), False)
        return np.flatnonzero(flags & ~continues[:-1]), np.flatnonzero(flags & ~continues[1:]) + 1

    def begin_runs(self, rows: Integers) -> Flags:
        """Which of some rising rows begin an unbroken run of them."""
        return (np.diff(rows, prepend=-2) > 1) | ~self.follows[rows]

    def blocks(self, count: int, among: Integers | slice = slice(None)) -> Integers:
        """(rows,) Which of `count` stretches of time each row is in, with equally many `among`."""
        limits = np.quantile(self.position[among], np.arange(1, count) / count)
        return np.searchsorted(limits, self.position)

    def at_risk(self, down: Flags) -> Flags:
        """The rows in which a failure could be seen to start: the row before was up."""
        return self.follows & ~np.roll(down, 1)

    def held_out(self, share: float, rng: np.random.Generator) -> Flags:
        """The rows on which to test what was learnt from the others: the latest."""
        return self.position > np.quantile(self.position[self.usable], 1 - share)


class Trials(Timeline):
    """Rows that are separate trials. Each is a unit of its own, with no past and no future."""

    memory = 0

    @classmethod
    def of(cls, log: Log) -> Self:
        rows = np.arange(len(log.usable), dtype=np.int32)
        return cls(None, rows.astype(float), rows, log.usable, np.zeros(len(rows), bool))

    def at_risk(self, down: Flags) -> Flags:
        return self.usable

    def held_out(self, share: float, rng: np.random.Generator) -> Flags:
        return rng.random(len(self.usable)) < share


def _by_unit(unit: NDArray[np.int32]) -> list[slice]:
    limits = [0, *(np.flatnonzero(np.diff(unit)) + 1), len(unit)]
    return list(map(slice, limits[:-1], limits[1:]))
