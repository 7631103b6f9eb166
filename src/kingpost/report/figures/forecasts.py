"""Figures of forecasts and of backtests."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from kingpost.curves.system import SYSTEM
from kingpost.curves.timescale import format_time
from kingpost.recovery.backtest.result import Backtest
from kingpost.recovery.forecast.result import Forecast
from kingpost.report.figures import drawing as d
from kingpost.report.figures.chart import Chart

_MOST_FANS, _MOST_DATES, _MOST_DRIVERS = 3, 60, 12
_LEAST_PAST = 40  # rows


def forecast_charts(result: Forecast) -> Iterator[Chart]:
    names = _by_loss(result)
    for number, name in enumerate(names[:_MOST_FANS], 1):
        caption = "Eight outcomes in ten should fall in the dark band, and 19 in 20 in the light."
        if (result.recovery.event == name).any():
            caption += " Beneath are the times of restoration, with their 80% ranges. An arrow "
            caption += "carries a range past the forecast's end."
        if len(names) > _MOST_FANS and name != SYSTEM:
            caption += " This curve is among those with the most still to lose."
        kind = "forecast" if number == 1 else f"forecast-{number}"
        yield Chart(kind, f"The forecast{_whose(name)}", caption, partial(_fan, result, name))
    mostly = result.recovery[result.recovery.share == 0.9]
    dates = mostly.dropna(subset="earliest_80").sort_values(["date", "earliest_80"])[:_MOST_DATES]
    if len(mostly) > 1 and len(dates):
        caption = "The likely date and its 80% range. An arrow marks a range with no end in sight."
        if len(dates) < len(mostly):
            caption += f" These are the earliest {len(dates)} of {len(mostly):,}."
        title = f"When 90% is {result.back}"
        yield Chart("dates", title, caption, partial(_dates, result, dates))
    if len(result.scenario_forecasts):
        name = next(name for name in names if name != SYSTEM)
        yield Chart(
            "scenarios",
            f"The scenarios{_whose(name)}",
            f"The likely course and 80% band of each scenario, up to {len(d.STYLES)}.",
            partial(_scenarios, result, name),
        )
    if len(result.drivers) > 1:
        yield Chart(
            "drivers",
            "What moves the forecast",
            "How far each covariate shifts the forecast on average. That need not be cause.",
            partial(_drivers, result),
        )


def backtest_charts(result: Backtest) -> Iterator[Chart]:
    yield Chart(
        "errors",
        "The forecast's error, beside repeating the last value",
        "Lower is better. The forecast is worth having where its line is the lower one.",
        partial(_errors, result),
    )
    yield Chart(
        "replays",
        "Some past forecasts, and what happened",
        "Evenly spaced folds, side by side, each running forward from the origin named beneath it. "
        "Where a fold has several curves, this is the one whose error is in the middle.",
        partial(_replays, result),
    )
    yield Chart(
        "coverage",
        "How often the bands held",
        "An honest band holds as many outcomes as it promises, and so keeps near its dotted line.",
        partial(_coverage, result),
    )


def _by_loss(result: Forecast) -> list[str]:
    names = result.curves.sort_values("loss", ascending=False, kind="stable").event
    return sorted(names, key=lambda name: name != SYSTEM)


def _whose(name: str) -> str:
    return " for the whole system" if name == SYSTEM else f" for {name}" if name else ""


def _fan(result: Forecast, name: str, ax: Axes) -> None:
    ahead = result.system if name == SYSTEM else result.forecast[result.forecast.event == name]
    _past(result, name, len(ahead), ax)
    x = d.places(ahead.time)
    ax.plot(x, ahead.value, color=d.BLUE, marker="o" if len(x) < 4 else "", label="Forecast")
    _bands(ax, x, ahead)
    _milestones(result.recovery[result.recovery.event == name], result.back, x[-1], ax)
    _frame(result, ax)


def _bands(ax: Axes, x: np.ndarray, ahead: pd.DataFrame) -> None:
    for level, alpha in ((80, 0.25), (95, 0.12)):
        low, high, name = ahead[f"lower_{level}"], ahead[f"upper_{level}"], f"{level}% band"
        if len(x) > 1:
            d.band(ax, x, low, high, d.BLUE, alpha, name)
        else:
            ax.vlines(x, low, high, color=d.BLUE, alpha=alpha, linewidth=8, label=name)


def _past(result: Forecast, name: str, horizon: int, ax: Axes) -> None:
    past = result.observed[result.observed.event == name].tail(max(_LEAST_PAST, 2 * horizon))
    if len(past):
        past = d.thinned(past.dropna(subset="value"))
        style = {"marker": "o", "markevery": [-1], "markersize": 4}
        ax.plot(d.places(past.time), past.value, color=d.INK, label="Observed", **style)  # type: ignore[arg-type]
    if pd.notna(baseline := result.curves.set_index("event").baseline[name]):
        ax.axhline(baseline, color=d.GREY, linestyle="--", linewidth=1, label="Baseline")


def _milestones(recovery: pd.DataFrame, back: str, end: float, ax: Axes) -> None:
    """Each in a lane of its own beneath the curve, so that none covers another."""
    low, high = ax.get_ylim()
    ax.set_yticks([tick for tick in ax.get_yticks() if low <= tick <= high])
    ax.set_ylim(low - 0.06 * len(recovery) * (high - low), high)
    for lane, (row, marker) in enumerate(zip(recovery.itertuples(), "so^vD", strict=False)):
        likely, early, late = d.places([row.date, row.earliest_80, row.latest_80])
        y, lanes = 0.045 * (len(recovery) - lane), ax.get_xaxis_transform()
        if early <= end:
            ax.plot([early, np.fmin(late, end)], [y, y], color=d.RED, alpha=0.45, transform=lanes)
            if not late <= end:
                ax.plot(end, y, ">", color=d.RED, alpha=0.45, markersize=4, transform=lanes)
        when = "not in sight" if np.isnan(likely) else format_time(row.date)
        name = f"{row.share:.0%} {back}: {when}"
        x = likely if likely <= end else np.nan
        ax.plot(x, y, marker, color=d.RED, markersize=5, transform=lanes, label=name)


def _frame(result: Forecast, ax: Axes) -> None:
    d.time_axis(ax, result.forecast.time.iloc[0], result.provenance.settings.get("time"))
    d.label(ax, y=result.performance)
    d.key(ax)


def _dates(result: Forecast, dates: pd.DataFrame, ax: Axes) -> None:
    likely, early, late = (d.places(dates[name]) for name in ("date", "earliest_80", "latest_80"))
    first = min(*early, *d.places(result.curves.last_time[result.curves.event.isin(dates.event)]))
    last = np.nanmax([*likely, *early, *late, *d.places([result.forecast.time.max()])])
    end = np.full(len(dates), last)
    rows, unfinished = d.rows(ax, dates.event, height=0.19), np.isnan(late)
    ax.hlines(rows, early, np.fmin(late, end), color=d.BLUE, alpha=0.4, lw=2.5)
    if not np.isnan(likely).all():
        ax.plot(likely, rows, "o", color=d.BLUE, markersize=5, label="Likely date")
    if unfinished.any():
        ax.plot(end[unfinished], rows[unfinished], ">", color=d.GREY, ms=5, label="Or later")
    ax.set_xlim(first - 0.03 * (last - first), last + 0.03 * (last - first))
    d.time_axis(ax, result.forecast.time.iloc[0], result.provenance.settings.get("time"))
    d.key(ax)


def _scenarios(result: Forecast, name: str, ax: Axes) -> None:
    forecasts = result.scenario_forecasts[result.scenario_forecasts.event == name]
    _past(result, name, forecasts.time.nunique(), ax)
    for (scenario, ahead), style in zip(
        forecasts.groupby("scenario", sort=False), d.STYLES, strict=False
    ):
        x = d.places(ahead.time)
        marker = "o" if len(x) < 4 else ""
        ax.plot(x, ahead.value, marker=marker, label=d.own_name(str(scenario)), **style)
        d.band(ax, x, ahead.lower_80, ahead.upper_80, style["color"], 0.15)
    _frame(result, ax)


def _drivers(result: Forecast, ax: Axes) -> None:
    drivers = result.drivers.nlargest(_MOST_DRIVERS, "size")
    ax.barh(d.rows(ax, drivers.covariate), drivers["size"], 0.6, color=d.BLUE)
    d.label(ax, f"Mean shift in {result.performance}")


def _errors(result: Backtest, ax: Axes) -> None:
    scores = result.by_horizon
    lines = {"mae": "Forecast", "naive_mae": "Repeating the last value"}
    for (column, name), style in zip(lines.items(), d.STYLES, strict=False):
        ax.plot(scores.step, scores[column], marker="." * (len(scores) < 30), label=name, **style)
    ax.set_ylim(bottom=0)
    _steps_ahead(result, f"Mean error in {result.performance}", ax)


def _coverage(result: Backtest, ax: Axes) -> None:
    scores = result.by_horizon
    for level, style in zip((80, 95), d.STYLES, strict=False):
        held, marker = scores[f"coverage_{level}"], "." * (len(scores) < 30)
        ax.plot(scores.step, held, marker=marker, label=f"{level}% band", **style)
        ax.axhline(level / 100, color=style["color"], linestyle=":", linewidth=1)
    ax.set_ylim(0, 1.04)
    d.percent(ax.yaxis)
    _steps_ahead(result, "Outcomes within the band", ax)


def _steps_ahead(result: Backtest, measure: str, ax: Axes) -> None:
    d.whole_numbers(ax)
    d.label(ax, f"{result.step.capitalize()}s ahead", measure)
    d.key(ax)


def _replays(result: Backtest, ax: Axes) -> None:
    count = min(len(result.by_fold), max(1, int(d.width_of(ax) / 1.2)))
    folds = result.by_fold.iloc[np.linspace(0, len(result.by_fold) - 1, count).round().astype(int)]
    for slot, fold in enumerate(folds.fold):
        replay = result.forecasts[result.forecasts.fold == fold]
        errors = (replay.value - replay.actual).abs().groupby(replay.event).mean().sort_values()
        replay = replay[replay.event == errors.index[len(errors) // 2]]
        x = slot + 0.05 + 0.9 * (replay.step.to_numpy() - 0.5) / result.by_horizon.step.max()
        marker = "o" * (len(x) < 4)
        ax.plot(x, replay.actual, color=d.INK, marker=marker, zorder=3, label="What happened")
        ax.plot(x, replay.value, marker=marker, label="Forecast", **d.STYLES[0])
        ax.plot(x, replay["last"], marker=marker, label="Last value", **d.STYLES[1])
        _bands(ax, x, replay)
        ax.axvline(slot, color=d.PALE, linewidth=0.8)
    origins = [format_time(origin).replace(" ", "\n") for origin in folds.origin]
    ax.set_xticks(np.arange(count) + 0.5, origins)
    ax.set_xlim(0, count)
    d.label(ax, "Forecast from", result.performance)
    d.key(ax)
