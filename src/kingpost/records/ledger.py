"""The `Ledger`: the numeric form of a `History`, with integer units and float times."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from kingpost.files.names import matching
from kingpost.records.checksum import checksum, fingerprint
from kingpost.records.columns.rows import BLANK
from kingpost.records.entries import Entries
from kingpost.records.fleet import Fleet
from kingpost.records.part import Readings, intervals_of
from kingpost.records.reading import Reading
from kingpost.records.schema import Schema
from kingpost.records.time.clock import Clock
from kingpost.records.time.grid import Grid
from kingpost.records.time.intervals import Intervals
from kingpost.runtime.arrays import Integers
from kingpost.runtime.parallel import run_here


@dataclass(frozen=True, eq=False, kw_only=True)
class Ledger:
    """A `History` in numeric form: units as integers, and times as floats that `clock` converts."""

    schema: Schema
    """The user's schema, plus any register or table of planned stops found among the files."""
    reading: Reading
    notes: tuple[str, ...]
    clock: Clock
    fleet: Fleet
    in_service: Intervals | None
    """From the register's dates, if there is one. An end that it does not give is infinite."""
    windows: Intervals
    """Each unit's observation windows. They do not overlap."""
    events: pd.DataFrame
    """Columns unit, cause, start, end, failed, cost and unfinished. Rows are sorted by unit and
    start, and clipped to the windows."""
    entries: Entries | None
    """The rows behind the events, if the schema is `itemised`."""
    lasting: bool
    """Whether failures have durations. If not, they are point events and there is no downtime."""
    outcome: str
    """The name of what is to be explained: the failure label, or the performance column."""
    modes: frozenset[str]
    """Causes that are failure modes, such as "trip". They are outcomes, and so never inputs."""
    states_causes: bool
    """Whether each failure's own record says what caused it, as in a list of stops."""
    categories: Mapping[str, str]
    """If causes were spread over several columns, the column in which each cause was entered."""
    readings: Mapping[str, Readings]
    """For each signal's name, the `Readings` that contain it. A log's failure label is included."""
    columns: tuple[str, ...]
    """The names of all columns in the source tables, used or not."""
    set_aside: Mapping[str, str]
    """Columns that are not used as signals, each with the reason."""
    rows: Grid | None
    """The rows of the main log if it was sampled at a steady rate, so that it needs no resampling.
    """

    @property
    def span(self) -> tuple[float, float]:
        """The first and last time at which any unit was observed, as floats."""
        return float(self.windows.start.min()), float(self.windows.end.max())

    @cached_property
    def times(self) -> Intervals:
        """The unit, start and end of each event."""
        return intervals_of(self.events)

    @cached_property
    def by_cause(self) -> dict[str, Integers]:
        """For each cause, the positions of its rows in `events`."""
        groups = self.events.groupby("cause", observed=True).indices
        return {str(cause): np.asarray(rows) for cause, rows in groups.items()}

    @cached_property
    def causes(self) -> dict[str, Integers]:
        """For each cause that is not a failure mode, the positions of its rows in `events`."""
        return {name: rows for name, rows in self.by_cause.items() if name not in self.modes}

    @cached_property
    def inputs(self) -> list[str]:
        """The names of the causes, signals and attributes that models may use as inputs."""
        schema = self.schema
        roles = [*schema.planned_columns, *filter(None, [schema.cost])]
        roles = [self.outcome, *matching(roles, self.readings)]
        signals = (name for name in self.readings if name not in roles)
        # A list that names no cause leaves only its register to be judged.
        is_nameless = self.causes.keys() == {BLANK} and not self.fleet.attributes.empty
        causes = () if is_nameless else self.causes
        names = list(dict.fromkeys([*causes, *signals, *self.fleet.attributes.columns]))
        schema.check_inputs([*names, *self.columns])
        return schema.inputs_among(names)

    @cached_property
    def checksum(self) -> str:
        """A digest of the events and the windows."""
        columns = {**self.events, **{f"window {k}": v for k, v in vars(self.windows).items()}}
        named = [(str(name), column) for name, column in columns.items()]
        return checksum(run_here(lambda pair: fingerprint(*pair), named, label=None))
