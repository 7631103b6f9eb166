"""The `Part` of a history that one table gives, whatever the table's shape."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import pandas as pd

from kingpost.files.cells import Categories
from kingpost.files.table import Table
from kingpost.records.clock import Clock
from kingpost.records.grid import Grid
from kingpost.records.intervals import Intervals
from kingpost.records.reading import Reading
from kingpost.records.rows import Rows
from kingpost.runtime.arrays import Array, Floats, Integers


@dataclass(frozen=True, eq=False)
class Readings:
    """Signals that share their rows. A column is loaded only when it is needed."""

    table: Table
    order: Integers
    """For each row of `grid`, its position in the table."""
    grid: Grid

    @cached_property
    def rows(self) -> Rows:
        return Rows(self.order, self.grid.unit, [], None, [])

    @cached_property
    def lengths(self) -> Floats | None:
        """How long each row holds, or None if all hold equally long."""
        lengths = self.grid.end - self.grid.start
        return lengths if len(lengths) and lengths.min() < lengths.max() < np.inf else None

    @cached_property
    def is_whole(self) -> bool:
        """Whether the rows are all of the table's, in its own order."""
        return np.array_equal(self.order, np.arange(len(self.table)))

    def only(self, names: Iterable[str]) -> "Readings":
        """Those of its signals that are among `names`."""
        return replace(self, table=self.table.select(n for n in names if n in self.table.loaders))

    def take(self, rows: Integers) -> "Readings":
        """Some of the rows of `grid`."""
        return Readings(self.table, self.order[rows], self.grid.take(rows))

    def renumbered(self, places: Array) -> "Readings":
        """The same readings, with unit k now numbered `places[k]`."""
        if np.array_equal(places, np.arange(len(places))):
            return self
        rows = np.argsort(unit := places[self.grid.unit], kind="stable")
        return replace(self, grid=replace(self.grid, unit=unit)).take(rows)


@dataclass(frozen=True, eq=False, kw_only=True)
class Part:
    """What one table says of its units. They are numbered by their place in `keys`."""

    name: str
    keys: pd.DataFrame
    """A row for each unit, with the cells that name it. With no such columns there is one row."""
    clock: Clock
    reading: Reading
    notes: tuple[str, ...] = ()
    events: pd.DataFrame | None = None
    """As `event_table` makes them."""
    lasting: bool = True
    """Whether the events have lengths. Otherwise each is a moment."""
    times: Floats | None = None
    """In a list of events, the time of every row, including those that gave no event."""
    leads: bool = True
    """Whether such a list has the causes or the failures, and so shows the span of observation."""
    categories: dict[str, str] = field(default_factory=dict)
    """If causes were spread over several columns, the column of each."""
    readings: tuple[Readings, ...] = ()
    windows: Intervals | None = None
    """When its units were observed, for those of which it shows that."""
    rows: Grid | None = None
    """The rows of a log that was sampled at a rate, which models can use as they are."""
    set_aside: dict[str, str] = field(default_factory=dict)
    """Columns that are no signals, with the reason."""

    @property
    def is_log(self) -> bool:
        return self.times is None


def event_table(
    times: Intervals,
    cause: Categories,
    failed: Array | bool = True,
    cost: Array | float = np.nan,
) -> pd.DataFrame:
    """Events as a table. An end that has not come is infinite, and an unknown cost is NaN.

    A reader may then mark some as `planned`, or as not `chosen` by the schema's conditions.
    """
    columns = {"unit": times.unit, "cause": cause, "start": times.start, "end": times.end}
    return pd.DataFrame(
        columns | {"failed": failed, "cost": cost, "chosen": True, "planned": False}, copy=False
    )


def intervals_of(events: pd.DataFrame) -> Intervals:
    """The units, starts and ends of a table of events."""
    return Intervals(events.unit.to_numpy(), events.start.to_numpy(), events.end.to_numpy())
