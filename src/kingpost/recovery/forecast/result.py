"""What `forecast` returns."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from kingpost.curves.timescale import format_time
from kingpost.recovery.forecast.dates import (
    date_estimate,
    date_range,
    latest_date,
    likely_date,
    one_date,
    rounded_dates,
)
from kingpost.runtime.result import Result, rows_of
from kingpost.runtime.text import in_words, to_band

_ROWS_SHOWN = 12


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class Forecast(Result):
    """Each curve's course and restoration times, with their ranges, from `forecast`."""

    performance: str
    """The name of its column."""
    time_unit: str
    """Of losses and delays."""
    lower_is_better: bool
    """Whether the performance counts harm."""
    covariates: str
    """`known ahead`, `known up to now` or `none`."""
    forecast: pd.DataFrame
    """event, time, value, lower_80, upper_80, lower_95, upper_95"""
    system: pd.DataFrame
    """As `forecast`, for the curves added up. Empty unless asked for."""
    curves: pd.DataFrame
    """event, last_time, state, baseline, and the loss left within the horizon with its range."""
    recovery: pd.DataFrame
    """event, share, date, earliest_80, latest_80, and the probability within the horizon."""
    chances: pd.DataFrame
    """event, level, by, probability"""
    scenarios: pd.DataFrame
    """scenario, event, state, date_90, later_by, loss, extra_loss; differences from the first."""
    scenario_forecasts: pd.DataFrame
    """As `forecast`, with a column for the scenario. Empty unless there are several."""
    models: pd.DataFrame
    """model, weight, error_ratio (to the last value's, on held-out rows), description"""
    drivers: pd.DataFrame
    """covariate, size, net_effect: the mean absolute and mean change that it makes."""
    observed: pd.DataFrame = field(repr=False)
    """event, time, value, for the curves that were forecast."""
    paths: dict[str, np.ndarray] = field(repr=False)
    """For each event, some of its sample paths: (paths, times)."""

    def summary(self) -> str:
        events, mostly = self.headline()
        if len(events) == 1:
            table = self.system if len(self.system) else self.forecast
            return self._story(table[table.event.isin(events)].iloc[-1], mostly)
        if not len(mostly):
            end = format_time(self.forecast.time[self.forecast.event.isin(events)].max())
            return f"None of the {len(events):,} curves is in an event. They are forecast to {end}."
        verb = "is" if len(mostly) == 1 else "are"
        said = f"Of {len(events):,} curves, {len(mostly):,} {verb} in an event."
        if unseen := list(mostly.event[mostly.date.isna()]):
            return f"{said} No date by which 90% is {self.back} is in sight for {in_words(unseen)}."
        if self._is_past(mostly, "date").all():
            return f"{said} Each is already 90% {self.back}."
        last = mostly.sort_values("date").iloc[-1]
        return f"{said} The last, {last.event}, should be 90% {self.back} {date_estimate(last)}."

    def next_step(self) -> str:
        mostly = self.headline()[1]
        ahead = mostly[~self._is_past(mostly, "latest_80")]
        again = "Forecast again as rows come in. `kingpost backtest` shows how well this has done."
        if not len(ahead):
            return f"Plan for the whole range, and not the one value. {again}"
        if ahead.latest_80.isna().any():
            return f"Promise no date yet, as the range has no late end. {again}"
        if len(mostly) == 1:  # The summary has the time to publish.
            return again
        late = latest_date(ahead.sort_values("latest_80").iloc[-1])
        return f"To be safe, publish {late} for 90%, the late end of the range. {again}"

    @property
    def back(self) -> str:
        """The word for having come back."""
        return "cleared" if self.lower_is_better else "restored"

    def headline(self) -> tuple[set[str], pd.DataFrame]:
        """The curves that the summary is about, and their rows for 90% in `recovery`."""
        events = set(self.system.event) if len(self.system) else self._present()
        return events, self.recovery[
            (self.recovery.share == 0.9) & self.recovery.event.isin(events)
        ]

    def _present(self) -> set[str]:
        """With a table of the future, the user has chosen the curves."""
        settings = self.provenance.settings
        if settings.get("future", settings["horizon"] is None):
            return set(self.forecast.event)
        return present(self.observed)

    def _story(self, end: pd.Series, mostly: pd.DataFrame) -> str:
        """Of one curve, from the last row of its forecast."""
        whose = " for the system" if len(self.system) else f" ({end.event})" if end.event else ""
        value, low, high = to_band(*end[["value", "lower_80", "upper_80"]])
        level = f"about {value} (80% range: {low} to {high})."
        name, then = self.performance + whose, format_time(end.time)
        if not len(mostly):
            return f"At {then}, expect {name} to be {level}"
        milestone, later = mostly.iloc[0], f" At {then}, expect {level}"
        most = f"90% of the {'rise' if self.lower_is_better else 'fall'} in {name}"
        if pd.isna(milestone.date):
            chance = _percent(milestone.probability)
            unseen = f"No date is in sight by which {most} is {self.back}."
            return f"{unseen} The chance by {then} is {chance}. Expect then {level}"
        if self._is_past(mostly, "date").all():
            return f"{most} was {self.back} {one_date(milestone.date, past=True)}.{later}"
        if pd.isna(milestone.latest_80):
            likely, early, _ = rounded_dates(milestone)
            return (
                f"There is no reliable date by which {most} is {self.back}: probably not before "
                f"{early}, at a guess {likely}, and perhaps much later."
            )
        return (
            f"Expect {most} to be {self.back} {date_estimate(milestone)}.{self._shares(end.event)}"
            f" To be safe, publish {latest_date(milestone)}."
        )

    def _shares(self, event: str) -> str:
        """When the shares on either side of 90% are likely to be back."""
        rows = self.recovery[(self.recovery.event == event) & self.recovery.share.isin([0.5, 0.95])]
        ahead = rows[rows.latest_80.notna() & ~self._is_past(rows, "date")]
        said = [f"{row.share:.0%} around {rounded_dates(row)[0]}" for row in rows_of(ahead)]
        return f" Expect {' and '.join(said)}." if said else ""

    def _is_past(self, rows: pd.DataFrame, column: str) -> np.ndarray:
        last = dict(zip(self.curves.event, self.curves.last_time, strict=True))
        dates = zip(rows.event, rows[column], strict=True)
        return np.array([pd.notna(date) and date <= last[event] for event, date in dates], bool)

    def to_frame(self) -> pd.DataFrame:
        return self.forecast.copy()

    def tables(self) -> dict[str, pd.DataFrame]:
        unit, events = f"{self.performance} × {self.time_unit}s", self._present()
        tables = {
            "Recovery dates": self._dates(events),
            "Scenarios, beside the first": self._scenarios(),
            "Chance of reaching the level": self.chances.assign(
                by=self.chances.by.map(format_time),
                probability=self.chances.probability.map(_percent),
            ),
            "The system": _bands(self.system.assign(event="")),
            "Forecast": _bands(self.forecast[self.forecast.event.isin(events)]),
            f"Loss still to come within the horizon ({unit})": self._losses(),
            "What moves the forecast, which need not be cause": self.drivers.rename(
                columns={"size": "moves it by", "net_effect": "on balance"}
            ),
            "Models, and their error in tests (the last value's is 1)": self.models.dropna()
            .round(2)
            .rename(columns={"error_ratio": "error"}),
        }
        earlier = set(self.forecast.event) - events
        for title, table in tables.items():
            if "event" in table:
                rows = table[~table.event.isin(earlier)]
                named = len(events) > 1 and table.event.any()
                tables[title] = rows if named else rows.drop(columns="event")
        return tables

    def _dates(self, events: set[str]) -> pd.DataFrame:
        rows = self.recovery
        rows = rows[rows.event.isin(events | set(self.system.get("event", ())))]
        if len(rows) > 2 * _ROWS_SHOWN:
            rows = rows[rows.share == 0.9]
        ends = self.forecast[self.forecast.event.isin(events)].groupby("event").time.max()
        by = "chance by " + (format_time(ends.iloc[0]) if ends.nunique() == 1 else "the horizon")
        table = pd.DataFrame(
            {
                "event": rows.event,
                self.back: [f"{share:.0%}" for share in rows.share],
                "likely": [
                    one_date(row.date, past) if past else likely_date(row)
                    for row, past in zip(rows_of(rows), self._is_past(rows, "date"), strict=True)
                ],
                "80% range": list(map(date_range, rows_of(rows))),
                by: [_percent(chance) for chance in rows.probability],
            },
            dtype=object,
        )
        table.loc[self._is_past(rows, "latest_80"), ["80% range", by]] = "–"
        return table

    def _scenarios(self) -> pd.DataFrame:
        rows = self.scenarios
        dated = rows.state.isin(["in an event", "event ahead"])
        dates = list(map(one_date, rows.date_90, self._is_past(rows, "date_90")))
        shown = rows.assign(date_90=np.where(dated, dates, rows.state))
        names = {"date_90": f"90% {self.back}", "later_by": f"{self.time_unit}s later"}
        return shown.drop(columns="state").rename(columns=names | {"extra_loss": "extra loss"})

    def _losses(self) -> pd.DataFrame:
        names = {"loss": "likely", "loss_lower_80": "80% from", "loss_upper_80": "to"}
        losses = self.curves[list(names)].apply(_rounded, axis=1)
        return self.curves.drop(columns="last_time").assign(**losses).rename(columns=names)


def present(observed: pd.DataFrame) -> set[str]:
    """The curves that reach the latest date, or ran beside those and have lagged only a while."""
    if observed.event.iloc[0] == observed.event.iloc[-1]:
        return {observed.event.iloc[0]}
    times = observed.groupby("event").time
    first, last = times.min(), times.max()
    if first.dtype.kind != "M" and first.nunique() == 1:  # Each counts from its own start.
        return set(last.index)
    beside = last >= first[last == last.max()].max()
    return set(last.index[beside & (last.max() - last <= last - first)])


def _bands(table: pd.DataFrame) -> pd.DataFrame:
    """A few evenly spaced rows of each curve, its last among them."""
    groups = table.groupby("event", sort=False)
    each = max(1, _ROWS_SHOWN // max(groups.ngroups, 1))
    stride = -(-groups.time.transform("size") // each)
    names = {"lower_80": "80% from", "upper_80": "to", "lower_95": "95% from", "upper_95": "to "}
    shown = table[groups.cumcount(ascending=False) % stride == 0]
    digits = shown[["value", *names]].apply(_rounded, axis=1)
    return shown.assign(time=shown.time.map(format_time), **digits).rename(columns=names)


def _rounded(row: pd.Series) -> pd.Series:
    """A value and then its limits, to the digits that the first two limits support."""
    return row.map(lambda number: float(to_band(number, *row.iloc[1:3])[0].replace(",", "")))


def _percent(chance: float) -> str:
    """Sample paths cannot show that anything is certain."""
    return "under 1%" if chance < 0.01 else "over 99%" if chance > 0.99 else f"{chance:.0%}"
