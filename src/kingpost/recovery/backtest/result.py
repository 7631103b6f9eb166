"""What `backtest` returns."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from kingpost.curves.timescale import format_time
from kingpost.runtime.result import Result, rows_of
from kingpost.runtime.text import counted, duration, rounded

_ROWS_SHOWN = 12
_TOO_NARROW = 0.65  # of the outcomes, in a range that promises 80%
_SHOWN = {
    "mae": "error",
    "naive_mae": "last value's",
    "ratio": "ratio",
    "coverage_80": "in 80% range",
    "coverage_95": "in 95%",
}


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class Backtest(Result):
    """How the forecast did from past origins, from `backtest`."""

    performance: str
    """The name of its column."""
    step: str
    """One step of the horizon, in words."""
    scheme: str
    """What each fold saw: sequential, rolling or events."""
    overall: dict[str, float]
    """rows, mae, naive_mae, ratio, mape (undefined at a zero), coverage_80, coverage_95"""
    by_horizon: pd.DataFrame
    """step, and the same scores"""
    by_fold: pd.DataFrame
    """fold, origin, and the same scores"""
    forecasts: pd.DataFrame
    """The columns of a forecast, and fold, origin, step, actual and last."""
    time_unit: str = "step"
    """Of the times in `updates` and `restoration`."""
    updates: pd.DataFrame = field(default_factory=pd.DataFrame)
    """event, origin, forecaster, peak; the time to 90%: likely, earliest_80, latest_80, actual"""
    restoration: pd.DataFrame = field(default_factory=pd.DataFrame)
    """forecaster, events, updates, coverage_80; and the mean miss, move and width"""

    def summary(self) -> str:
        scores = self.overall
        error, naive = rounded(scores["mae"]), rounded(scores["naive_mae"])
        verdict = "better" if self._helps else "no better"
        less = f", which is {1 - scores['ratio']:.0%} less" if self._helps else ""
        return (
            f"Tried from {counted(len(self.by_fold), 'past date')}, the forecast did {verdict} "
            f"than repeating the last value: it missed {self.performance} by {error} on average, "
            f"against {naive}{less}. Its 80% range held {scores['coverage_80']:.0%} of outcomes, "
            f"and its 95% range {scores['coverage_95']:.0%}.{self._on_times()}"
        )

    def _on_times(self) -> str:
        if self.restoration.empty:
            return ""
        ours, rival = rows_of(self.restoration)
        return (
            f" In {counted(ours.events, 'event')}, its time for 90% missed by "
            f"{duration(ours.miss, self.time_unit)} on average, against "
            f"{duration(rival.miss, self.time_unit)} for a "
            f"plain exponential, and its 80% range held {ours.coverage_80:.0%} of the true times."
        )

    def next_step(self) -> str:
        if not self._helps:
            return "Do not plan on the forecast so far ahead. Try a shorter --horizon."
        if len(self.restoration) and self.restoration.miss.argmin():
            return (
                "Use `kingpost forecast` for the curve. For the time, plan on its range, since an "
                "exponential missed by less here."
            )
        if len(self.restoration) and self.restoration.coverage_80[0] < _TOO_NARROW:
            ours = self.updates[self.updates.forecaster == self.restoration.forecaster[0]]
            lean = "sooner" if (ours.actual < ours.likely).mean() > 1 / 2 else "later"
            return f"Allow for more than the range: 90% was mostly back {lean} than forecast."
        if self.overall["coverage_80"] < _TOO_NARROW:
            return "Use `kingpost forecast`, but plan on its 95% range: the 80% is too narrow."
        better = self.by_horizon.step[(self.by_horizon.ratio < 1).cummin()]
        if better.empty:
            return "Use `kingpost forecast`, but for the next row take the last value."
        ahead = duration(better.max(), self.step)
        return f"Use `kingpost forecast` up to {ahead} ahead, as far as it has been seen to help."

    @property
    def _helps(self) -> bool:
        return self.overall["mae"] < self.overall["naive_mae"]

    def to_frame(self) -> pd.DataFrame:
        return self.by_horizon.copy()

    def tables(self) -> dict[str, pd.DataFrame]:
        places = np.unique(np.linspace(0, len(self.by_horizon) - 1, _ROWS_SHOWN).round())
        ahead = self.by_horizon.iloc[places.astype(int)]
        origins = self.by_fold.origin.map(format_time)
        return {
            f"The time for 90%, in {self.time_unit}s": self._times(),
            f"Mean absolute error by {self.step}s ahead": _shown(ahead, "step"),
            "By origin": _shown(self.by_fold.assign(origin=origins), "origin"),
        }

    def _times(self) -> pd.DataFrame:
        if (table := self.restoration).empty:
            return table
        steps = table[["miss", "move", "width"]].map(rounded, na_action="ignore")
        shown = table.assign(**steps, coverage_80=table.coverage_80.map("{:.0%}".format))
        return shown.rename(columns=_SHOWN | {"move": "moves by", "width": "range's width"})


def score(forecasts: pd.DataFrame) -> dict[str, Any]:
    """The fields of a `Backtest` that follow from its forecasts."""
    actual, error = forecasts.actual, (forecasts.value - forecasts.actual).abs()
    each = pd.DataFrame(
        {
            "mae": error,
            "naive_mae": (forecasts["last"] - actual).abs(),
            "mape": (100 * error / actual.abs()).where(actual != 0, np.inf),
            "coverage_80": actual.between(forecasts.lower_80, forecasts.upper_80),
            "coverage_95": actual.between(forecasts.lower_95, forecasts.upper_95),
        }
    )

    def by(keys: Any) -> pd.DataFrame:
        groups = each.groupby(keys)
        means = groups.mean().assign(rows=groups.size())
        return means.assign(ratio=means.mae / means.naive_mae).replace(np.inf, np.nan)

    return {
        "overall": by(np.zeros(len(each))).to_dict("records")[0],
        "by_horizon": by(forecasts.step).reset_index(),
        "by_fold": by([forecasts.fold, forecasts.origin]).reset_index(),
        "forecasts": forecasts,
    }


def score_times(updates: pd.DataFrame) -> pd.DataFrame:
    """`move` is the change in the published time from one update of an event to the next."""
    error = updates.likely - updates.actual
    event = updates.groupby(["event", "peak"]).ngroup()
    each = updates.assign(
        event=event,
        miss=error.abs(),
        move=error.groupby([event, updates.forecaster]).diff().abs(),
        width=updates.latest_80 - updates.earliest_80,
        coverage_80=updates.actual.between(updates.earliest_80, updates.latest_80),
    )
    means = {name: (name, "mean") for name in ("miss", "move", "width", "coverage_80")}
    scores = each.groupby("forecaster", sort=False, as_index=False)
    return scores.agg(events=("event", "nunique"), updates=("event", "size"), **means)


def _shown(table: pd.DataFrame, key: str) -> pd.DataFrame:
    shares = {name: table[name].map("{:.0%}".format) for name in ("coverage_80", "coverage_95")}
    errors = {name: table[name].map(rounded) for name in ("mae", "naive_mae")}
    shown = table.assign(ratio=table.ratio.round(2), **shares, **errors)
    return shown[[key, *_SHOWN]].rename(columns=_SHOWN)
