"""The result of `measure_downtime`."""

from dataclasses import dataclass, field

import pandas as pd

from kingpost.curves.clock import format_time
from kingpost.failures.downtime.nuisances import LEFT_OPEN
from kingpost.failures.downtime.rates import BETTER, WORSE
from kingpost.records.calendar import Time
from kingpost.runtime.result import Result, format_cell, rows_of
from kingpost.runtime.text import counted, in_words

_LEADING, _UNITS_SHOWN = 3, 10
_SWOLLEN = 0.25  # of the hours: so much from alarms that were left open belongs in the summary


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class DowntimeAccount(Result):
    """A fleet's downtime by cause and by unit, from `measure_downtime`, in `time_unit`."""

    availability: float | None
    """None if the events have no lengths, as are `hours` and `mttr`."""
    availability_low: float | None
    availability_high: float | None
    hours: float | None
    """Down, over all units. Overlaps count once."""
    count: int
    """Of events."""
    outages: int
    """Events that overlap on a unit make one outage. `mtbf` and `mttr` are for these."""
    cost: float | None
    mtbf: float
    mttr: float | None
    unit_count: int
    observed: float
    """The time under observation, over all units."""
    span: tuple[Time, ...]
    time_unit: str
    causes: pd.DataFrame
    """Costliest first: count, hours, cost, mtbf and mttr with limits; opened_hours; trend."""
    units: pd.DataFrame
    """Likewise, with availability. Units that have no name in the records have no row."""
    outliers: pd.DataFrame
    """Units, and kinds of unit, with more outages than their running time explains."""
    changes: pd.DataFrame
    """Each cause's rate after `changed` over that before, if that was given."""
    nuisances: pd.DataFrame
    """Causes that chatter or were left open."""
    timeline: pd.DataFrame = field(repr=False)
    """name, time and amount: hours, or else events, in equal periods."""

    def summary(self) -> str:
        span = f"from {format_time(self.span[0])} to {format_time(self.span[1])}"
        fleet = counted(self.unit_count, "unit") if self.unit_count > 1 else "The system"
        top = rows_of(self.causes[:_LEADING])
        if self.hours is None or self.availability is None:
            leading = in_words(f"{row.name} ({row[2]:,})" for row in top)
            said = f"{fleet} had {counted(self.count, 'event')} {span}. The commonest: {leading}."
        else:
            leading = in_words(f"{row.name} ({format_cell(row.hours)})" for row in top)
            said = (
                f"{fleet} lost {format_cell(self.hours)} {self.time_unit}s in "
                f"{counted(self.outages, 'outage')} {span}, for an availability of "
                f"{self.availability:.2%}. The costliest, in {self.time_unit}s: {leading}."
            )
            left_open = self.nuisances[
                (self.nuisances.problem == LEFT_OPEN) & self.nuisances.name.isin(self.causes.name)
            ]
            if left_open.hours.sum() > _SWOLLEN * self.hours:
                said += " Much of that is from events that may only have been left open."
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

    def to_frame(self) -> pd.DataFrame:
        return self.causes.copy()

    def tables(self) -> dict[str, pd.DataFrame]:
        hours = f"{self.time_unit.capitalize()}s"
        titles = {
            "count": "Events",
            "hours": hours,
            "opened_hours": f"{hours} as first cause",
            "cost": "Cost",
            "mtbf": "MTBF",
            "mttr": "MTTR",
        }

        def shown(table: pd.DataFrame, **names: str) -> pd.DataFrame:
            kept = [name for name in names if name in table and table[name].notna().any()]
            return table[kept].rename(columns=names)

        changes = self.changes.assign(
            limits=[f"{row.low:.2g} to {row.high:.2g}" for row in rows_of(self.changes)]
        )
        return {
            "By cause": shown(self.causes, name="Cause", **titles, trend="Trend"),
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
