"""The `Part` of a history that one table gives, whatever the table's shape."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import pandas as pd

from kingpost.files.cells import Categories
from kingpost.files.table import Table
from kingpost.records.columns.rows import Rows
from kingpost.records.reading import Reading
from kingpost.records.time.clock import Clock
from kingpost.records.time.grid import Grid
from kingpost.records.time.intervals import Intervals
from kingpost.runtime.arrays import Array, Floats, Integers
from kingpost.runtime.parallel import run_here


@dataclass(frozen=True, eq=False)
class Readings:
    """Some signals that were recorded at the same times. A column is loaded only when needed."""

    table: Table
    order: Integers
    """For each row of `grid`, its position in the table."""
    grid: Grid

    @cached_property
    def rows(self) -> Rows:
        return Rows(self.order, self.grid.unit, [], None, [])

    @cached_property
    def lengths(self) -> Floats | None:
        """The duration of each row, or None if they are all equal."""
        lengths = self.grid.end - self.grid.start
        return lengths if len(lengths) and lengths.min() < lengths.max() < np.inf else None

    @cached_property
    def is_whole(self) -> bool:
        """Whether `order` is every row of the table in file order, and so changes nothing."""
        return np.array_equal(self.order, np.arange(len(self.table)))

    def only(self, names: Iterable[str]) -> "Readings":
        """A copy with only the signals that are in `names`."""
        return replace(self, table=self.table.select(n for n in names if n in self.table.loaders))

    def take(self, rows: Integers) -> "Readings":
        """A copy with only these rows of `grid`."""
        return Readings(self.table, self.order[rows], self.grid.take(rows))

    def renumbered(self, places: Array) -> "Readings":
        """The same readings, with unit k now numbered `places[k]`."""
        if np.array_equal(places, np.arange(len(places))):
            return self
        rows = np.argsort(unit := places[self.grid.unit], kind="stable")
        return replace(self, grid=replace(self.grid, unit=unit)).take(rows)


@dataclass(frozen=True, eq=False, kw_only=True)
class Part:
    """One parsed input table: its units, events and signals. A unit's number is its `keys` row."""

    name: str
    keys: pd.DataFrame
    """A row for each unit, with its values in the unit columns. With no such columns, one empty
    row."""
    clock: Clock
    reading: Reading
    notes: tuple[str, ...] = ()
    events: pd.DataFrame | None = None
    """The table's events, with the columns of `event_table`. None for a log with no label."""
    lasting: bool = True
    """Whether the events have durations. If not, they are point events."""
    times: Floats | None = None
    """In a list of events, the time of every row, including those that gave no event."""
    leads: bool = True
    """Whether this list has the cause or failure column, and so sets the span of observation."""
    categories: dict[str, str] = field(default_factory=dict)
    """If causes were spread over several columns, the column in which each cause was entered."""
    readings: tuple[Readings, ...] = ()
    windows: Intervals | None = None
    """The observation windows, if the table shows them, as a log or a list of up spells does."""
    rows: Grid | None = None
    """The log's rows if it was sampled at a steady rate, so that it needs no resampling."""
    table: Table | None = None
    """Of a list of events: the rows that were read. The index of `events` has their positions."""
    set_aside: dict[str, str] = field(default_factory=dict)
    """Columns that are not used as signals, each with the reason."""

    @property
    def is_log(self) -> bool:
        return self.times is None


def event_table(
    times: Intervals,
    cause: Categories,
    failed: Array | bool = True,
    cost: Array | float = np.nan,
) -> pd.DataFrame:
    """A frame with a row for each event. An open end is infinite, and an unknown cost is NaN.

    Its columns `planned` (False) and `chosen` (True) are for a reader to overwrite: they mark
    planned stops, and the events that pass `--where`.
    """
    columns = {"unit": times.unit, "cause": cause, "start": times.start, "end": times.end}
    return pd.DataFrame(
        columns | {"failed": failed, "cost": cost, "chosen": True, "planned": False}, copy=False
    )


def intervals_of(events: pd.DataFrame) -> Intervals:
    """The units, starts and ends of a table of events."""
    return Intervals(events.unit.to_numpy(), events.start.to_numpy(), events.end.to_numpy())


def moved(events: pd.DataFrame, rows: Integers) -> pd.DataFrame:
    """A new frame of these rows. The old one is emptied as it goes, so only one is in memory."""
    columns = {name: events.pop(name).array for name in list(events.columns)}

    def move(name: str) -> None:
        columns[name] = columns[name].take(rows)

    run_here(move, list(columns), label=None)
    return pd.DataFrame(columns, copy=False)
