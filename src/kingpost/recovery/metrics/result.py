"""The result of `measure_resilience`."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from kingpost.curves.timescale import format_time
from kingpost.runtime.result import Result, format_cell
from kingpost.runtime.text import counted, duration, in_words, rounded

_IN_DETAIL = 10  # events, the costliest
_DECLINE = 0.25  # Of the first normal. So much belongs in the summary.
_LEAD_IN = 0.1  # Of a record. Less says little of the normal of a noisy count.


@dataclass(frozen=True)
class WithinLimits:
    """Chang and Shinozuka's measure: how often an event stays within both limits."""

    max_depth: float | None
    max_time: float | None
    within: int
    judged: int
    """The events that are over, or already past a limit."""
    probability: float
    lower_95: float
    upper_95: float


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class Resilience(Result):
    """Each curve's events, with their depth, loss and pace, from `measure_resilience`."""

    performance: str
    """The name of its column."""
    time_unit: str
    """Of all lengths of time."""
    lower_is_better: bool
    """Whether the performance counts harm."""
    events: pd.DataFrame
    """One row an event, in time order within each curve. `event` names the curve."""
    shocks: pd.DataFrame
    """One row a fall: two for a W. `number` is that of its event."""
    stages: pd.DataFrame
    """When each event's stages began and ended."""
    curves: pd.DataFrame
    """One row a curve, over the whole record."""
    within_limits: WithinLimits | None
    """The chance that an event stays within `max_depth` and `max_time`."""
    series: pd.DataFrame = field(repr=False)
    """Every row: event, time, value, adjusted (without cycles), baseline and recovery_ratio."""

    def summary(self) -> str:
        return self._findings() + self._launches() + self._decline() + self._doubt()

    def _deepest(self) -> str:
        """The row that is furthest on the bad side of its baseline, if there is one."""
        rows = self.series
        gaps = (rows.adjusted - rows.baseline) * (1 if self.lower_is_better else -1)
        if not gaps.max() > 0:
            return ""
        row = rows.iloc[int((gaps / rows.baseline if rows.baseline.min() > 0 else gaps).argmax())]
        whose = f" ({row.event.strip('()')})" if row.event else ""
        when, value = format_time(row.time), format_cell(row.value)
        return f" It was furthest from normal{whose} at {when}, with {value}."

    def _decline(self) -> str:
        """Of a normal that has itself worsened much, which no event shows."""
        ends = self.series.groupby("event").baseline.agg(["first", "last"])
        change = (ends["last"] - ends["first"]) * (1 if self.lower_is_better else -1)
        sunk = ends[change > _DECLINE * ends["first"].abs()]
        if sunk.empty:
            return ""
        whose = f" of {in_words(sunk.index)}" * (len(ends) > 1)
        levels = " from {} to {}".format(*map(format_cell, sunk.iloc[0])) * (len(sunk) == 1)
        return f" The normal{whose} itself worsened{levels}, and that is counted in no event."

    def _launches(self) -> str:
        count = int(np.count_nonzero(self.curves.get("rows_before_launch", 0)))
        if not count:
            return ""
        rows = f"The first rows of {counted(count, 'curve')}"
        if len(self.curves) == 1:
            rows = f"The rows before {format_time(self.series.time.iloc[0])}"
        return (
            f" {rows} are left out, as the service seems not to have begun. If they are an "
            "outage, give --baseline."
        )

    def _doubt(self) -> str:
        """What the headline must admit if the curves do not show their baseline."""
        kinds = self.curves.set_index("event").baseline_from
        if unknown := int((kinds == "highest").sum()):
            which = "The curve is" if len(kinds) == 1 else f"{unknown:,} of the curves are"
            return (
                f" {which} still recovering, so the true baseline cannot be known and the "
                "best value stands in for it. Give it with --baseline."
            )
        values = self.series.groupby("event").adjusted
        gain = (values.last() - values.first()) * (-1 if self.lower_is_better else 1)
        if (gain > 0.7 * (values.max() - values.min()))[kinds.index[kinds == "peak"]].any():
            return " The overall gain is taken for growth. If it is a recovery, give --baseline."
        if (kinds == "settled").any():
            return " With no rows before the shock, the level it settles at is taken for normal."
        if self.events.empty or kinds.isin(["given", "zero"]).all():
            return ""
        worst = self._by_loss.iloc[0]
        if self.curves.set_index("event").loc[worst.event].get("rows_pooled", 1) > 1:
            times = self.series.time[self.series.event == worst.event]
            if pd.isna(worst.recovered) and (times <= worst.start).mean() < _LEAD_IN:
                return (
                    " Its normal rests on the first rows alone, and may be an opening surge. "
                    "If so, leave them out with --where."
                )
        return " The times are measured; what is normal is estimated from the curve."

    def _findings(self) -> str:
        if self.events.empty:
            return (
                f"No event: {self.performance} never worsens by more than ordinary variation."
                + self._deepest()
            )
        count, still_open = len(self.events), self._open
        worst, unit = self.events.nlargest(1, "loss").iloc[0], self._unit(self.time_unit)
        subject = f"The costliest of {count:,} events" if count > 1 else "The one event"
        whose = f" ({worst.event.strip('()')})" if worst.event else ""
        began = "began after" if worst.start_seen else "was under way at"
        back = "cleared" if self.lower_is_better else "restored"
        said = f"{subject}{whose} {began} {format_time(worst.start)}: {self._at_trough(worst)}."
        if pd.notna(worst.time_to_90):
            said += f" It was 90% {back} {duration(worst.time_to_90, unit)} after its start."
        over = pd.notna(worst.recovered)
        is_open = still_open.iloc[self.events.loss.argmax()]
        unended = " It had not ended" if is_open else " It ran into a gap in the record"
        said += f" It was over by {format_time(worst.recovered)}" if over else unended
        lost = rounded(worst.loss, 4)
        whole = worst.start_seen and over
        said += f", and lost {'' if whole else 'at least '}{lost} ({self.performance} × {unit}s)."
        if still_open.sum() > is_open:
            said += f" In all, {counted(still_open.sum(), 'event')} had not ended by the last row."
        return said

    def _at_trough(self, event: pd.Series) -> str:
        """A value that the user can find in the file, unless it is said to be a mean."""
        moved, sign = ("rose to", 1) if self.lower_is_better else ("fell to", -1)
        level, when = event.baseline + sign * event.depth, format_time(event.trough)
        curve = self.curves.set_index("event").loc[event.event]
        normal = f"from a normal {format_cell(event.baseline)}"
        if curve.get("rows_pooled", 1) > 1:
            return f"{self.performance} {moved} a mean of {format_cell(level)} at {when}, {normal}"
        if len(curve.cycles) and "usual" in event:  # Results saved by 0.2.0 lack it.
            level, normal = event.observed, f"when {format_cell(event.usual)} is usual"
        return f"{self.performance} {moved} {format_cell(level)} at {when}, {normal}"

    @property
    def _open(self) -> pd.Series:
        """Which events had not ended by their curve's last row, as opposed to ending in a gap."""
        last = self.series.groupby("event").tail(1).set_index("event").recovery_ratio.notna()
        final = ~self.events.duplicated("event", keep="last") & self.events.event.map(last)
        return self.events.recovered.isna() & final

    def next_step(self) -> str:
        if self.events.empty:
            return (
                "To count smaller dips, give --min-depth. To set what is normal, give --baseline."
            )
        if self._open.any():
            return (
                "`kingpost forecast`, with the same columns, says when what is open will be over."
            )
        return (
            "Plan for an event like the costliest. During the next, `kingpost forecast` learns "
            "from these to say when it will be over."
        )

    def to_frame(self) -> pd.DataFrame:
        return self.events.copy()

    def tables(self) -> dict[str, pd.DataFrame]:
        events = self._by_loss
        unit, worst = self._unit(self.time_unit), events[:_IN_DETAIL]
        repeated = self.shocks[self.shocks.duplicated("number", keep=False)]
        tables = {
            f"Events, costliest first (loss in {self.performance} × {unit}s)": self._show(
                events, "event loss depth start trough recovered"
            ),
            f"Pace ({unit}s from the start)": self._show(
                worst,
                "time_to_trough time_to_50 time_to_90 time_to_95 time_to_99 time_to_recover saidi",
            ),
            "Events with several shocks": self._show(repeated, "start trough fall"),
            "Whole record": self._show(self.curves, "event events min_depth loss preserved saidi"),
        }
        if limits := self.within_limits:
            tables["Chance that an event stays within the limits"] = pd.DataFrame(
                {
                    "within": [f"{limits.within} of {limits.judged}"],
                    "chance": limits.probability,
                    "from (95%)": limits.lower_95,
                    "to": limits.upper_95,
                }
            )
        return tables

    def further_tables(self) -> dict[str, pd.DataFrame]:
        worst = self._by_loss[:_IN_DETAIL]
        indices = self._show(worst, "robustness preserved recovery_ratio zobel")
        return {
            f"Speed of the loss and of the recovery, per {self._unit(self.time_unit)}": self._show(
                worst, "fall_rate time_degraded recovery_rate rapidity settles"
            ),
            "Indices": indices if indices.shape[1] > 2 else indices[:0],
        }

    @property
    def _by_loss(self) -> pd.DataFrame:
        return self.events.sort_values("loss", ascending=False, kind="stable")

    def _show(self, frame: pd.DataFrame, names: str) -> pd.DataFrame:
        """These columns, less those that say nothing, under headings for people."""
        columns = [
            name
            for name in ["number", *names.split()]
            if name in frame
            and (name == "recovered" or frame[name].notna().any())
            and (name != "event" or len(self.curves) > 1)
        ]
        headings = {name: name.removeprefix("time_").replace("_", " ") for name in columns}
        headings |= {"number": "#", "event": "curve", "saidi": "SAIDI", "zobel": "Zobel"}
        headings |= {f"time_to_{share}": f"to {share}%" for share in (50, 90, 95, 99)}
        years = frame[columns].filter(["start", "trough", "recovered"]).select_dtypes("number")
        return frame[columns].assign(**years.map(format_time)).rename(columns=headings)
