"""A table that `tables.from_events` or `from_records` laid out from other records."""

from dataclasses import dataclass, fields
from typing import Any

import numpy as np

from kingpost.files.names import match
from kingpost.files.table import Table
from kingpost.records.grid import Grid
from kingpost.records.intervals import Intervals
from kingpost.records.schema import Schema
from kingpost.records.shapes.part import Readings


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class GridTable(Table):
    """A history on a grid, as a table. An analysis reads its `sources` again, in exact time.

    Rows that are dropped from it are then not observed, and columns that are added are readings.
    """

    sources: tuple[Table, ...]
    schema: Schema
    grid: Grid
    """All the rows that it first had."""
    made: frozenset[str]
    """The columns that it first had."""
    label: str | None
    """The column that stands for the failures of `schema`, if there is one."""

    def assign(self, name: str, values: Any) -> Table:
        return Table.assign(self.plain() if name in self.made else self, name, values)

    def plain(self) -> Table:
        """The table alone, without its sources."""
        return Table(**{one.name: getattr(self, one.name) for one in fields(Table)})

    def keywords_for_sources(self, given: dict[str, Any]) -> dict[str, Any] | None:
        """What keywords that name this table's columns mean for its sources.

        None if they give an added column a role, so that only the table itself can be read.
        """
        added = [name for name in self.columns if name not in self.made]
        roles = (given.get(role) for role in ("failure", "performance", "planned", "cost"))
        if any(isinstance(name, str) and match(name, added) for name in roles):
            return None
        own = ["time", "unit"]
        if match(given.get("failure") or "", [self.label] if self.label else []):
            own += ["failure", "failed_when"]
        return {name: value for name, value in given.items() if name not in own}

    def added(self) -> Readings:
        """The columns that were added, in the rows that are left."""
        rows = self.rows.get_level_values(1).to_numpy() - 1
        order = np.argsort(rows, kind="stable")
        table = self.select(name for name in self.columns if name not in self.made)
        return Readings(table, order, self.grid.take(rows[order]))

    def dropped(self) -> Intervals:
        """The time of the rows that are no longer there."""
        rows = np.setdiff1d(np.arange(len(self.grid)), self.rows.get_level_values(1) - 1)
        return self.grid.territories()[rows]
