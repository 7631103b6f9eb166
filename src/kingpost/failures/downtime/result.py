"""The result of `measure_downtime`."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from kingpost.curves.timescale import format_time
from kingpost.failures.downtime.nuisances import LEFT_OPEN
from kingpost.failures.downtime.rates import BETTER, WORSE
from kingpost.records.time.calendar import Time
from kingpost.runtime.result import Result, format_cell, rows_of
from kingpost.runtime.text import counted, in_words, significant

_LEADING, _UNITS_SHOWN = 3, 10
_ENOUGH_TO_PLAN = 12  # outages
_OVERLAPPING = 3  # events an outage
_OVERLAP = 0.01  # of the top cause's hours. With less, first causes tell nothing new.
_SWOLLEN = 0.1  # of the hours: so much from alarms that were left open belongs in the summary


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class DowntimeAccount(Result):
    """A fleet's downtime by cause and by unit, from `measure_downtime`, in `time_unit`."""

    availability: float | None
    """None if the events have no lengths, as are `hours` and `mttr`."""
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
    mtbf: float
    """Mean time between a unit's outages."""
    mttr: float | None
    """Mean length of an outage."""
    unit_count: int
    """With those that had no event."""
    observed: float
    """The time under observation, over all units."""
    span: tuple[Time, ...]
    """When observation began and ended."""
    time_unit: str
    """Of all lengths of time."""
    causes: pd.DataFrame
    """Costliest first: count, hours, cost, mtbf and mttr with limits; summed_hours; trend."""
    units: pd.DataFrame
    """Likewise for each named unit, with availability. Its mtbf and mttr are for its outages."""
    outliers: pd.DataFrame
    """Units, and kinds of unit, with more outages than their running time explains."""
    changes: pd.DataFrame
    """Each cause's rate after `changed` over that before, if that was given."""
    nuisances: pd.DataFrame
    """Causes that chatter or were left open."""
    timeline: pd.DataFrame = field(repr=False)
    """name, time and amount: hours, or else events, in equal periods."""
    summed_hours: float | None = None
    """The plain sum of the events' lengths, in which overlaps count twice."""
    categories: pd.DataFrame = field(default_factory=pd.DataFrame)
    """If causes are spread over several columns: the same figures as `causes` for each column."""

    def summary(self) -> str:
        span = f"from {format_time(self.span[0])} to {format_time(self.span[1])}"
        fleet = counted(self.unit_count, "unit") if self.unit_count > 1 else "The system"
        top = rows_of(self.causes[:_LEADING])
        cost = "" if self.cost is None else f" They cost {format_cell(self.cost)}."
        if self.hours is None or self.availability is None:
            leading = in_words(f"{row.name} ({row[2]:,})" for row in top)
            said = f"{fleet} had {counted(self.count, 'event')} {span}, by an exact count.{cost}"
            said += f" The commonest: {leading}."
        else:
            leading = in_words(f"{row.name} ({format_cell(row.hours)})" for row in top)
            unit = self.time_unit + "s" * (self.hours != 1)
            places = int(
                np.clip(1 - np.floor(np.log10(max(100 - 100 * self.availability, 0) or 1)), 2, 6)
            )
            now, low, high = (
                f"{own:z.{places}%}"
                for own in (self.availability, self.availability_low, self.availability_high)
            )
            said = (
                f"{fleet} lost {format_cell(self.hours)} {unit} in "
                f"{counted(self.outages, 'outage')} {span}, for an availability of "
                f"{now}.{cost} The costliest, in {self.time_unit}s: {leading}. These "
                f"are counted from the records; in the long run, expect an availability of "
                f"{low} to {high} (95% range)."
            )
            if doubtful := self._left_open:
                said += (
                    f" But up to {format_cell(min(doubtful, self.hours))} of the {self.time_unit}s "
                    "are from events that have no end, and may only have been left open."
                )
        compared = len(self.changes) > 0
        verdicts = self.changes.verdict if compared else self.causes.trend
        for verdict in (WORSE, BETTER):
            if names := list(self.causes.name[verdicts == verdict]):
                lead = (
                    f"{verdict.capitalize()} since the change" if compared else f"Getting {verdict}"
                )
                said += f" {lead}: {in_words(names)}."
        if compared and not verdicts.isin([WORSE, BETTER]).any():
            said += " No cause has clearly changed."
        return said

    @property
    def _left_open(self) -> float:
        """The hours of events that may have been left open, if they are enough to matter."""
        odd = self.nuisances
        hours = odd.hours[(odd.problem == LEFT_OPEN) & odd.name.isin(self.causes.name)].sum()
        return float(hours) if self.hours and hours > _SWOLLEN * self.hours else 0

    def next_step(self) -> str:
        merges = self.count > _OVERLAPPING * self.outages
        if merges and self.hours and np.isclose(self.summed_hours or 0, self.hours, _OVERLAP):
            return "Events follow each other, as states do. Check that --failure marks only stops."
        if merges and self.unit_count == 1:
            return "Most events overlap. If they befell different machines, name those with --unit."
        if self._left_open:
            return (
                "Check the ends of the events under 'Alarms to look at', and correct any that are "
                f"wrong. If they stand, start with {self.causes.name.iloc[0]}."
            )
        start = f"Start with {self.causes.name.iloc[0]}." if len(self.causes) else ""
        if self.hours is None:
            return (
                f"{start} If the list says how long events lasted, give --on and --off for hours."
            )
        if self.outages < _ENOUGH_TO_PLAN:
            return f"{start} With so few outages, the order of the causes may well change."
        return (
            f"{start} `kingpost harden`, with these options and --count 3, says what fixing the "
            "worst would save."
        )

    def to_frame(self) -> pd.DataFrame:
        return self.causes.copy()

    def tables(self) -> dict[str, pd.DataFrame]:
        hours = f"{self.time_unit.capitalize()}s"
        titles = {
            "hours": hours,
            "cost": "Cost",
            "count": "Events",
            "opened_hours": "As first cause",
            "mtbf": "MTBF",
            "mttr": "MTTR",
        }

        def shown(table: pd.DataFrame, **names: str) -> pd.DataFrame:
            kept = [name for name in names if name in table and table[name].notna().any()]
            means = table.filter(["mtbf", "mttr"]).map(lambda own: significant(own, 3), "ignore")
            return table.assign(**means)[kept].rename(columns=names)

        causes = self.causes.assign(
            trend=self.causes.trend.where(self.causes.trend.isin([WORSE, BETTER]))
        )
        if not ((causes.opened_hours - causes.hours).abs() > _OVERLAP * causes.hours.max()).any():
            causes = causes.drop(columns="opened_hours")
        changes = self.changes.assign(
            limits=[f"{row.low:.2g} to {row.high:.2g}" for row in rows_of(self.changes)]
        )
        return {
            "By cause": shown(causes, name="Cause", **titles, trend="Trend"),
            "By category": shown(self.categories, name="Category", **titles),
            "Since the change": shown(
                changes,
                name="Cause",
                before="Before",
                after="After",
                ratio="Rate ratio",
                limits="95% limits",
                verdict="Verdict",
            ),
            "Failing more than their running time explains": shown(
                self.outliers,
                attribute="Kind",
                name="Name",
                count="Separate outages",
                expected="Expected",
            ),
            "Costliest units": shown(
                self.units[: _UNITS_SHOWN if self.unit_count > 1 else 0], name="Unit", **titles
            ),
            "Alarms to look at": shown(
                self.nuisances, name="Cause", problem="Problem", events="Events", hours=hours
            ),
        }
