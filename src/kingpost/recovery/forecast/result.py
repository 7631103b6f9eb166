"""What `forecast` returns."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from kingpost.curves.clock import format_time
from kingpost.records.calendar import Time
from kingpost.runtime.result import Result, format_cell

_BEYOND = "not in sight"
_ROWS_SHOWN = 12


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class Forecast(Result):
    """Each curve's course and restoration times, with their ranges, from `forecast`."""

    performance: str
    time_unit: str
    """Of losses and delays."""
    lower_is_better: bool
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
        if len(self.system):
            return self._story(self.system)
        events = self._present()
        ahead = self.forecast[self.forecast.event.isin(events)]
        earlier = len(self.curves) - len(events)
        rest = f" Listed last: {earlier:,} that ended earlier." if earlier else ""
        if len(events) == 1:
            return self._story(ahead) + rest
        mostly = self.recovery[(self.recovery.share == 0.9) & self.recovery.event.isin(events)]
        opening = f"Forecast {len(events):,} curves to {format_time(ahead.time.max())}."
        if not len(mostly):
            return f"{opening} None has a recovery to date.{rest}"
        opening += f" Of the {len(mostly):,} in an event,"
        if mostly.date.isna().any():
            return f"{opening} {mostly.date.isna().sum():,} have no 90% restoration in sight.{rest}"
        last = format_time(mostly.date.max())
        return f"{opening} the last is likely to be 90% restored at {last}.{rest}"

    def _present(self) -> set[str]:
        """With a table of the future, the user has chosen the curves."""
        settings = self.provenance.settings
        if settings.get("future", settings["horizon"] is None):
            return set(self.forecast.event)
        return present(self.observed)

    def _story(self, table: pd.DataFrame) -> str:
        end = table.iloc[-1]
        whose = " for the system" if len(self.system) else f" of {end.event}" if end.event else ""
        value, low, high = map(format_cell, end[["value", "lower_80", "upper_80"]])
        story = f"At {format_time(end.time)}, expect {self.performance}{whose} to be {value} "
        story += f"(80%: {low} to {high})."
        own = self.recovery[(self.recovery.event == end.event) & (self.recovery.share == 0.9)]
        if not len(own):
            return story
        milestone = own.iloc[0]
        if pd.isna(milestone.date):
            chance = _percent(milestone.probability)
            return f"{story} The chance that 90% is restored by then is {chance}."
        if self._is_past(own, "date").all():
            return f"{story} 90% was restored {_date(milestone.date, past=True)}."
        return (
            f"{story} Expect 90% restored at {format_time(milestone.date)} "
            f"(80%: {_range(milestone.earliest_80, milestone.latest_80)})."
        )

    def _is_past(self, rows: pd.DataFrame, column: str) -> np.ndarray:
        last = dict(zip(self.curves.event, self.curves.last_time, strict=True))
        dates = zip(rows.event, rows[column], strict=True)
        return np.array([pd.notna(date) and date <= last[event] for event, date in dates], bool)

    def to_frame(self) -> pd.DataFrame:
        return self.forecast.copy()

    def tables(self) -> dict[str, pd.DataFrame]:
        unit = f"{self.performance} × {self.time_unit}s"
        tables = {
            "Recovery dates": self._dates(),
            "Scenarios, beside the first": self._scenarios(),
            "Chance of reaching the level": self.chances.assign(
                by=self.chances.by.map(format_time),
                probability=self.chances.probability.map(_percent),
            ),
            "The system": _bands(self.system.assign(event="")),
            "Forecast": _bands(self.forecast),
            f"Loss still to come within the horizon ({unit})": self._losses(),
            "What moves the forecast": self.drivers.rename(
                columns={"size": "moves it by", "net_effect": "on balance"}
            ),
            "Models, and their error in tests (the last value's is 1)": self.models.dropna()
            .round(2)
            .rename(columns={"error_ratio": "error"}),
        }
        earlier = set(self.forecast.event) - self._present()
        for title, table in tables.items():
            if "event" in table:
                rows = table.iloc[np.argsort(table.event.isin(earlier).to_numpy(), kind="stable")]
                named = len(self.curves) > 1 and table.event.any()
                tables[title] = rows if named else rows.drop(columns="event")
        return tables

    def _dates(self) -> pd.DataFrame:
        rows = self.recovery
        if len(rows) > 2 * _ROWS_SHOWN:
            rows = rows[rows.share == 0.9]
        table = pd.DataFrame(
            {
                "event": rows.event,
                "restored": [f"{share:.0%}" for share in rows.share],
                "likely": list(map(_date, rows.date, self._is_past(rows, "date"))),
                "80% range": list(map(_range, rows.earliest_80, rows.latest_80)),
                "within the horizon": [_percent(chance) for chance in rows.probability],
            },
            dtype=object,
        )
        table.loc[self._is_past(rows, "latest_80"), ["80% range", "within the horizon"]] = "–"
        return table

    def _scenarios(self) -> pd.DataFrame:
        rows = self.scenarios
        dated = rows.state.isin(["in an event", "event ahead"])
        dates = list(map(_date, rows.date_90, self._is_past(rows, "date_90")))
        shown = rows.assign(date_90=np.where(dated, dates, rows.state))
        names = {"date_90": "90% restored", "later_by": f"{self.time_unit}s later"}
        return shown.drop(columns="state").rename(columns=names | {"extra_loss": "extra loss"})

    def _losses(self) -> pd.DataFrame:
        names = {"loss": "likely", "loss_lower_80": "80% from", "loss_upper_80": "to"}
        return self.curves.drop(columns="last_time").rename(columns=names)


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
    return shown.assign(time=shown.time.map(format_time)).rename(columns=names)


def _date(date: Time, past: bool) -> str:
    if pd.isna(date):
        return _BEYOND
    text = format_time(date)
    is_year = text.isdigit() and len(text) == 4
    return f"already, {'in' if is_year else 'at'} {text}" if past else text


def _range(early: Time, late: Time) -> str:
    if pd.isna(early):
        return "later"
    return f"{format_time(early)} {'or later' if pd.isna(late) else 'to ' + format_time(late)}"


def _percent(chance: float) -> str:
    """Sample paths cannot show that anything is certain."""
    return "under 1%" if chance < 0.01 else "over 99%" if chance > 0.99 else f"{chance:.0%}"
