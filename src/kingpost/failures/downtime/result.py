"""The result of `measure_downtime`."""

from dataclasses import dataclass, field

import pandas as pd

from kingpost.failures.downtime import display, wording
from kingpost.failures.downtime.growth import Growth
from kingpost.failures.downtime.latest import Latest
from kingpost.records.time.calendar import Time
from kingpost.runtime.result import Result


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class DowntimeAccount(Result):
    """A fleet's downtime by cause, unit and period, from `measure_downtime`, in `time_unit`."""

    availability: float | None
    """None if the events have no lengths, as are `hours` and `mttr`; or if the list is plain."""
    availability_low: float | None
    """Its 95% limits for the long run: the lower."""
    availability_high: float | None
    """And the upper."""
    hours: float | None
    """Down, over all units. Overlaps count once."""
    count: int
    """Of events."""
    outages: int
    """Events that overlap on a unit make one outage. `mtbf` and `mttr` are for these."""
    cost: float | None
    """Of all events, if a column gave it."""
    mtbf: float | None
    """Mean operating time between a unit's outages. None if the list is plain."""
    mttr: float | None
    """Mean length of an outage or, if the list is plain, of an event."""
    unit_count: int
    """With those that had no event."""
    observed: float | None
    """The time under observation, less planned time, over all units. None without times."""
    span: tuple[Time, ...]
    """When observation began and ended."""
    time_unit: str
    """Of all lengths of time."""
    causes: pd.DataFrame
    """Costliest first: count, hours, cost, mtbf and mttr with limits; summed_hours; the
    longest event; trend."""
    units: pd.DataFrame
    """Likewise for each named unit, with availability. Its mtbf and mttr are for its outages."""
    outliers: pd.DataFrame
    """Units, and kinds of unit, with more outages than their running time or exposure explains."""
    changes: pd.DataFrame
    """Each cause's rate after `changed` over that before, if that was given."""
    nuisances: pd.DataFrame
    """Causes that chatter or were left open."""
    timeline: pd.DataFrame = field(repr=False)
    """name, time and amount of `measure`, in equal periods."""
    summed_hours: float | None = None
    """The plain sum of the events' lengths, in which overlaps count twice."""
    categories: pd.DataFrame = field(default_factory=pd.DataFrame)
    """If causes are spread over several columns: the same figures as `causes` for each column."""
    ranked_by: str = "hours"
    """What costliest means: cost, affected_hours, affected, hours, summed_hours or count."""
    by: tuple[str, ...] = ()
    """The columns that name the rows of `groups`."""
    groups: pd.DataFrame = field(default_factory=pd.DataFrame)
    """A row for each combination of `by`, earliest first. Counts, hours and cost add up."""
    periods: pd.DataFrame = field(default_factory=pd.DataFrame)
    """The same for the shortest kind of period in `by` alone."""
    latest: Latest | None = None
    """What changed in the latest of those periods, and whether by more than chance."""
    largest: pd.DataFrame = field(default_factory=pd.DataFrame)
    """That period's ten largest events: unit, cause, start, end, and their part of its measure."""
    contributions: bool = False
    """Whether the indices in `groups` are parts of the system's, and not each group's own."""
    growth: Growth | None = None
    """The Crow–AMSAA fit, if there are six failures or more."""
    mcf: pd.DataFrame = field(default_factory=pd.DataFrame)
    """The mean cumulative function: a unit's failures by each `time`, and those `fitted`."""
    exposure: str | None = None
    """The name of its column."""
    rate: float | None = None
    """Events for each unit of exposure, over the whole span."""
    size: str | None = None
    """The name of its column."""
    affected: float | None = None
    """The sum of the tickets' sizes, such as customers interrupted."""
    affected_hours: float | None = None
    """The sum of their sizes times their lengths, such as customer-hours."""
    total: float | None = None
    """Customers served. The fields below need it, and follow IEEE 1366."""
    saidi: float | None = None
    """Minutes of sustained interruption for each customer served."""
    saifi: float | None = None
    """Sustained interruptions for each customer served."""
    caidi: float | None = None
    """Their mean length in minutes: `saidi` over `saifi`."""
    maifi: float | None = None
    """Momentary interruptions, of five minutes or less, for each customer served."""
    over_24_hours: float | None = None
    """Customers who were out for longer than that. One who was so twice counts twice."""
    over_48_hours: float | None = None
    """Likewise."""
    over_72_hours: float | None = None
    """Likewise."""
    major_threshold: float | None = None
    """T_MED: the daily SAIDI above which a day is a major event, in the last year."""
    major_event_days: tuple[str, ...] = ()
    """Their local dates."""
    without_major_events: dict[str, float] | None = None
    """The fields from `saidi` to `over_72_hours`, less the tickets that began on those days."""
    days: pd.DataFrame = field(default_factory=pd.DataFrame)
    """Each day that had a ticket: its saidi, saifi and threshold, and whether it was `major`."""

    @property
    def measure(self) -> str:
        """The column by which the tables are ranked."""
        # Results that 0.2.0 saved have no `ranked_by`.
        return "count" if self.ranked_by == "hours" and self.hours is None else self.ranked_by

    def summary(self) -> str:
        return wording.summary(self)

    def next_step(self) -> str:
        return wording.next_step(self)

    def to_frame(self) -> pd.DataFrame:
        return (self.groups if self.by else self.causes).copy()

    def tables(self) -> dict[str, pd.DataFrame]:
        return display.tables(self)
