"""An even grid of times, which is a device for models, and the exact times that lie behind it.

A row holds the state at its time, and so uses nothing later. An event that begins and ends between
two rows is shown in the second.
"""

import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from kingpost.files import cells, limits
from kingpost.files.table import Table
from kingpost.records.events.history import merge_overlaps
from kingpost.records.reading import Reading
from kingpost.runtime.arrays import Array, Flags, Floats, Integers, covered
from kingpost.runtime.errors import InputError

_SECONDS = (0.001, 0.01, 0.1, 1, 5, 10, 30, 60, 300, 600, 900, 1800, 3600, 21_600, 86_400, 604_800)
_ROWS_A_UNIT, _PLENTY_OF_ROWS, _PLENTY_OF_CELLS = 100_000, 1_000_000, 30_000_000
_FINEST = 24  # steps to the usual event. A finer grid only shortens how far models look back.


class Track(NamedTuple):
    """Intervals in order, in each of which a signal has one state."""

    stretch: Array
    """The stretch of the grid that each lies in."""
    start: Floats
    end: Floats
    """Infinite if it outlasts the stretch."""
    state: Array
    """As text; None where it is not known."""
    are_events: bool = False
    """Whether each is an event of its own, even if it overlaps another."""
    cost: Floats | None = None


class Spells(NamedTuple):
    """The unbroken spells of some state, with the rows that show each."""

    first: Integers
    stop: Integers
    start: Floats
    end: Floats
    events: Integers
    """How many events each is made of."""


@dataclass(frozen=True, eq=False)
class Grid:
    """Even times over some stretches, one after another. Each is a unit's time in service."""

    begins: Floats
    ends: Floats
    origins: Floats
    """The first row's time in each stretch."""
    limits: Integers
    """Each stretch's first row, and then the number of rows."""
    step: float

    @classmethod
    def over(
        cls, begins: Floats, ends: Floats, step: float, changes: Floats, columns: int, where: str
    ) -> "Grid":
        """Times that already keep the step stay as they are. Others go to round times."""
        phase = (
            changes[0] % step if len(changes) and not ((changes - changes[0]) % step).any() else 0
        )
        origins = np.ceil((begins - phase) / step - 1e-9) * step + phase
        counts = np.maximum(np.ceil((ends - origins) / step - 1e-9), 0) + 1
        where, remedy = f"At this step, {where}", "Give a longer --step, or check --tag."
        limits.check(counts.sum(), limits.GRID_ROWS, "rows", where, remedy)
        limits.check_size(counts.sum(), columns, where, remedy)
        return cls(begins, ends, origins, np.r_[0, np.cumsum(counts)].astype(np.int64), step)

    def __len__(self) -> int:
        return int(self.limits[-1])

    @property
    def stretch(self) -> Integers:
        """(rows,)"""
        return np.repeat(np.arange(len(self.begins)), np.diff(self.limits))

    @property
    def line(self) -> Floats:
        """(rows,) The times."""
        own = self.stretch
        return np.asarray(self.origins[own] + (np.arange(len(self)) - self.limits[own]) * self.step)

    @property
    def lengths(self) -> Floats:
        """(rows,) The time under observation for which each row stands."""
        lengths = np.clip(self.ends[self.stretch] - self.line, 0, self.step)
        lengths[self.limits[:-1]] += np.minimum(self.origins, self.ends) - self.begins
        return lengths

    def rows_from(self, stretch: Array, line: Array) -> Integers:
        """The first row at or after each time, or the end of its stretch."""
        steps = np.maximum(np.ceil((line - self.origins[stretch]) / self.step - 1e-9), 0)
        return np.asarray(
            np.minimum(self.limits[stretch] + steps, self.limits[stretch + 1]), np.int64
        )

    def spells(self, track: Track, chosen: Flags) -> Spells:
        """The spells that the `chosen` intervals of a track make up."""
        stretch, start, end = track.stretch[chosen], track.start[chosen], track.end[chosen]
        opens = np.flatnonzero(merge_overlaps(stretch, start, end)[0])
        last = np.maximum.reduceat(end, opens) if len(opens) else end
        first, own = self.rows_from(stretch[opens], start[opens]), stretch[opens]
        stop, last = self.rows_from(own, last), np.minimum(last, self.ends[own])
        events = np.diff(opens, append=len(start)) if track.are_events else np.ones_like(opens)
        latest = self.rows_from(own, start[np.append(opens[1:], len(start))[: len(opens)] - 1])
        return Spells(first, np.maximum(stop, latest + 1), start[opens], last, events)

    def shows(self, spells: Spells) -> Flags:
        return covered(spells.first, spells.stop, len(self))


@dataclass(frozen=True, eq=False, repr=False)
class States(Table):
    """A table that is laid out on a grid, and remembers the exact times of its columns."""

    grid: Grid | None = None
    tracks: Mapping[str, Track] = field(default_factory=dict)
    origin: Reading | None = None
    """How the list of events that it was made from was read."""
    modes: Mapping[str, Track] = field(default_factory=dict)
    """The failures of each kind, if they were listed apart from their causes."""
    stops: Mapping[str, Track] = field(default_factory=dict)
    """Or else those of each cause's own events that were failures."""
    layout: Mapping[str, Any] = field(default_factory=dict)
    """The keywords by which other records would be laid out alike."""

    def take(self, positions: Integers) -> Table:
        return Table.take(replace(self, grid=None, tracks={}, modes={}, stops={}), positions)

    def assign(self, name: str, values: Any) -> Table:
        kept = {own: track for own, track in self.tracks.items() if own != name}
        return Table.assign(replace(self, tracks=kept), name, values)


def written_step(size: float, dated: bool) -> str | float:
    """The reverse of `read_step`."""
    return f"{round(size)}us" if dated else float(size)


def read_step(step: str | float, dated: bool, option: str = "--step") -> float:
    """A step that the user gives, on the line of the times."""
    size = cells.number(str(step))
    if dated and size is None:
        with suppress(ValueError, OverflowError):
            size = pd.Timedelta(re.sub(r"(?<=\d)\s*d$", "D", str(step))) // pd.Timedelta(1, "us")
    elif dated:
        size = None  # A bare number has no unit.
    if size is None or not 0 < size < np.inf:
        example = "30s, 10min, 1h or 1d" if dated else "10, since the times are numbers"
        raise InputError(f"{option}: write {step!r} like {example}.")
    return size


def choose_step(
    changes: Floats, lengths: Floats, spans: Floats, columns: int, dated: bool
) -> float:
    """The step on which all changes lie; or a round one that resolves most of these `lengths`.

    Either must cover the `spans` in a modest number of rows.
    """
    rows = max(
        _ROWS_A_UNIT, min(_ROWS_A_UNIT * len(spans), _PLENTY_OF_ROWS, _PLENTY_OF_CELLS / columns)
    )
    usual = float(np.median(lengths[lengths > 0])) if (lengths > 0).any() else 0.0
    offsets = changes - changes.min(initial=np.inf)
    own = (
        float(np.gcd.reduce(offsets.astype(np.int64)))
        if len(offsets) and not (offsets % 1).any()
        else 0
    )
    if own and spans.sum() / own <= max(rows, len(changes)) and usual <= _FINEST * own:
        return own
    sizes = [round(s * 1e6) for s in _SECONDS] if dated else [10.0**p for p in range(-6, 16)]
    fitting = [size for size in sizes if spans.sum() / size <= rows] or sizes[-1:]
    return max([size for size in fitting if size <= usual / 2], default=fitting[0])


def shown_records(codes: Array, at: Integers, stretch: Integers, is_state: bool) -> Integers:
    """For each row of a grid, which of a signal's records it shows; -1 before the first.

    Each record has a code, negative if it is blank, and lies `at` a row.
    """
    held = np.full(len(stretch), -1)
    np.maximum.at(held, at, np.arange(len(at)))
    held = np.maximum.accumulate(held)
    held[stretch[at[held]] != stretch] = -1
    if is_state:
        state = np.where(held < 0, -2, codes[held])
        brief = (codes >= 0) & (codes != state[at]) & (codes != np.r_[-2, state][at])
        # A short return to the usual state must not hide an outage.
        brief &= codes != np.bincount(state[state >= 0], minlength=1).argmax()
        held[at[brief]] = np.flatnonzero(brief)
    return held


def held_track(stretch: Array, time: Floats, state: Array) -> Track:
    """Records in order as a track. Each holds until the next, and none before the first."""
    changes = np.r_[True, (state[1:] != state[:-1]) | (np.diff(stretch) != 0)]
    stretch, time, state = stretch[changes], time[changes], state[changes]
    end = np.where(np.diff(stretch, append=-1) == 0, np.roll(time, -1), np.inf)
    return Track(stretch, time, end, state)


def sum_by_row(amounts: Array | None, rows: Integers, count: int) -> Floats:
    """(count,) The total of the amounts that fall in each row. NaN where none is known."""
    totals = pd.Series(amounts).groupby(rows).sum(min_count=1)
    return np.asarray(totals.reindex(range(count)), np.float64)
