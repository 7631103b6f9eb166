"""Figures of a fleet's downtime."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from kingpost.failures.downtime.result import DowntimeAccount
from kingpost.failures.downtime.wording import heading
from kingpost.report.figures import drawing as d
from kingpost.report.figures.chart import Chart

_MOST_CAUSES, _MOST_PERIODS = 15, 36
_COLOURS = d.BLUE, d.RED, d.GREEN, d.ORANGE, d.PURPLE, d.PALE
_HATCHES = "", "///", "...", "\\\\\\", "xxx", ""


def downtime_charts(result: DowntimeAccount) -> Iterator[Chart]:
    amount = heading(result, result.measure)
    if len(result.periods):
        measure = result.latest.measure if result.latest else result.measure
        yield Chart(
            "periods",
            f"{heading(result, measure)}, by {result.periods.columns[0]}",
            "The dark bar is the latest that is at least half observed." if result.latest else "",
            partial(_periods, result, measure),
            is_trend=True,
        )
    caption = "The percentages add up from the top"
    caption += ", with each outage charged to the cause that opened it" * (
        result.measure == "hours"
    )
    if f"{result.measure}_low" in result.causes:
        caption += ". A bar's line is the 95% range for another such span"
    title = f"{amount}, by cause" + ", over the whole record" * bool(len(result.periods))
    yield Chart("pareto", title, f"{caption}.", partial(_pareto, result, amount))
    if len(result.timeline):
        yield Chart(
            "timeline",
            f"{amount}, over time",
            "Over all units, in equal periods."
            + " Events that overlap on a unit count once." * (result.measure == "hours"),
            partial(_timeline, result, amount),
            is_trend=True,
        )
    if result.growth:
        yield Chart(
            "growth",
            "Failures so far, for the average unit" if result.unit_count > 1 else "Failures so far",
            "A curve that bends upwards is getting worse, and one that flattens is getting better.",
            partial(_growth, result),
        )


def _periods(result: DowntimeAccount, measure: str, ax: Axes) -> None:
    periods, latest = result.periods[-_MOST_PERIODS:], result.latest
    start, end = d.places(periods.start), d.places(periods.end)
    is_latest = periods.iloc[:, 0] == (latest and latest.period)
    bars = partial(ax.bar, (start + end) / 2, width=0.82 * (end - start))
    colours = np.where(is_latest, d.INK, d.BLUE)
    calm = periods.get(f"{measure}_without_major_events", periods[measure])
    if (calm < periods[measure]).any():
        bars(periods[measure], color=d.PALE, label="Major event days")
        bars(calm, color=colours)
        d.key(ax)
    else:
        bars(periods[measure], color=colours)
    ax.set_xlim(start[0], end[-1])
    d.time_axis(ax, result.span[0], None)
    d.label(ax, y=heading(result, measure))


def _pareto(result: DowntimeAccount, amount: str, ax: Axes) -> None:
    name, causes = result.measure, result.causes[:_MOST_CAUSES]
    charged = "opened_hours" if name == "hours" else name
    shares = causes[charged].cumsum() / (result.causes[charged].sum() or 1)
    rows = d.rows(
        ax, [f"{cause} ({share:.0%})" for cause, share in zip(causes.name, shares, strict=True)]
    )
    ax.barh(rows, causes[name], 0.62, color=d.BLUE)
    if f"{name}_low" in causes:
        ax.hlines(rows, causes[f"{name}_low"], causes[f"{name}_high"], color=d.INK, linewidth=1)
    d.label(ax, f"{amount} (running share in brackets)")


def _growth(result: DowntimeAccount, ax: Axes) -> None:
    curve, times = result.mcf, d.places(result.mcf.time)
    ax.plot(times, curve.mcf, drawstyle="steps-post", label="Recorded", **d.STYLES[0])
    ax.plot(times, curve.fitted, label="Crow–AMSAA fit", **d.STYLES[1])
    ax.set_xlim(*d.places(result.span))
    ax.set_ylim(bottom=0)
    d.time_axis(ax, result.span[0], result.reading.time if result.reading else None)
    d.label(ax, y="Failures")
    d.key(ax)


def _timeline(result: DowntimeAccount, amount: str, ax: Axes) -> None:
    first, last = d.places(result.span)
    lanes, below = result.timeline.groupby("name", sort=False), np.zeros(1)
    for (name, lane), colour, hatch in zip(lanes, _COLOURS, _HATCHES, strict=False):
        edges, top = np.linspace(first, last, len(lane) + 1), below + lane.amount.to_numpy()
        style: dict[str, Any] = {
            "facecolor": colour,
            "edgecolor": "white",
            "hatch": hatch,
            "linewidth": 0,
        }
        ax.stairs(
            top, edges, baseline=below + 0 * top, fill=True, label=d.own_name(str(name)), **style
        )
        below = top
    ax.set_xlim(first, last)
    d.time_axis(ax, result.span[0], result.reading.time if result.reading else None)
    d.label(ax, y=amount)
    d.key(ax)
