"""The `Ledger`: a history as analyses compute on it, with units as numbers and times on a line."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from kingpost.files.names import matching
from kingpost.records.checksum import checksum, fingerprint
from kingpost.records.clock import Clock
from kingpost.records.fleet import Fleet
from kingpost.records.grid import Grid
from kingpost.records.intervals import Intervals
from kingpost.records.reading import Reading
from kingpost.records.schema import Schema
from kingpost.records.shapes.part import Readings, intervals_of
from kingpost.runtime.arrays import Integers


@dataclass(frozen=True, eq=False, kw_only=True)
class Ledger:
    """The units, windows, events and readings of a `History`, which shows them to users."""

    schema: Schema
    """As it was given, with any register and second table that was found among the files."""
    reading: Reading
    notes: tuple[str, ...]
    clock: Clock
    fleet: Fleet
    windows: Intervals
    """When each unit was observed. They are disjoint."""
    events: pd.DataFrame
    """By unit and start, and cut to the windows: unit, cause, start, end, failed, cost, and whether
    it is unfinished."""
    lasting: bool
    """Whether failures have lengths. Otherwise each is a moment, and there is no downtime."""
    outcome: str
    """What to call the failures, or the continuous output."""
    modes: frozenset[str]
    """The causes that only name a kind of failure, such as a trip, which other events may cause."""
    states_causes: bool
    """Whether each failure's own record says what caused it, as in a list of stops."""
    categories: Mapping[str, str]
    """If causes were spread over several columns, the column of each."""
    readings: Mapping[str, Readings]
    """By signal, the readings that hold it. A log's label is among them."""
    columns: tuple[str, ...]
    """All the columns of its tables, whatever their role."""
    set_aside: Mapping[str, str]
    """Columns that are no signals, with the reason."""
    rows: Grid | None
    """The rows of a log that was sampled at a rate, which models can use as they are."""

    @property
    def span(self) -> tuple[float, float]:
        """When observation of the fleet began and ended."""
        return float(self.windows.start.min()), float(self.windows.end.max())

    @cached_property
    def times(self) -> Intervals:
        """The unit, start and end of each event."""
        return intervals_of(self.events)

    @cached_property
    def by_cause(self) -> dict[str, Integers]:
        """The rows of `events` that have each cause."""
        groups = self.events.groupby("cause", observed=True).indices
        return {str(cause): np.asarray(rows) for cause, rows in groups.items()}

    @cached_property
    def causes(self) -> dict[str, Integers]:
        """The same, for the causes that may explain failures: all but the `modes`."""
        return {name: rows for name, rows in self.by_cause.items() if name not in self.modes}

    @cached_property
    def inputs(self) -> list[str]:
        """The causes, signals and attributes that may explain the outcome, as the schema chooses."""
        schema = self.schema
        roles = [name for name in (schema.planned, schema.cost) if isinstance(name, str)]
        roles = [self.outcome, *matching(roles, self.readings)]
        signals = (name for name in self.readings if name not in roles)
        names = list(dict.fromkeys([*self.causes, *signals, *self.fleet.attributes.columns]))
        schema.check_inputs([*names, *self.columns])
        return schema.inputs_among(names)

    @cached_property
    def checksum(self) -> str:
        """A digest of the events and the windows."""
        columns = {**self.events, **{f"window {k}": v for k, v in vars(self.windows).items()}}
        return checksum(fingerprint(str(name), column) for name, column in columns.items())
