"""Figures of a fleet's downtime."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from kingpost.failures.downtime.result import DowntimeAccount
from kingpost.report.figures import drawing as d
from kingpost.report.figures.chart import Chart

_MOST_CAUSES = 15
_COLOURS = d.BLUE, d.RED, d.GREEN, d.ORANGE, d.PURPLE, d.PALE
_HATCHES = "", "///", "...", "\\\\\\", "xxx", ""


def downtime_charts(result: DowntimeAccount) -> Iterator[Chart]:
    amount = "Events" if result.hours is None else f"{result.time_unit.capitalize()}s down"
    yield Chart(
        "pareto",
        f"{amount}, by cause",
        "A bar is what the records show, and its line the 95% range for another such span. The "
        "percentages add up from the top, with each outage charged to the cause that opened it.",
        partial(_pareto, result, amount),
    )
    yield Chart(
        "timeline",
        f"{amount}, over time",
        "Over all units, in equal periods. Events that overlap on a unit count once.",
        partial(_timeline, result, amount),
    )


def _pareto(result: DowntimeAccount, amount: str, ax: Axes) -> None:
    name, charged = ("count", "count") if result.hours is None else ("hours", "opened_hours")
    causes = result.causes[:_MOST_CAUSES]
    shares = causes[charged].cumsum() / (result.causes[charged].sum() or 1)
    rows = d.rows(
        ax, [f"{own} ({share:.0%})" for own, share in zip(causes.name, shares, strict=True)]
    )
    ax.barh(rows, causes[name], 0.62, color=d.BLUE)
    ax.hlines(rows, causes[f"{name}_low"], causes[f"{name}_high"], color=d.INK, linewidth=1)
    d.label(ax, f"{amount} (running share in brackets)")


def _timeline(result: DowntimeAccount, amount: str, ax: Axes) -> None:
    first, last = d.places(result.span)
    lanes, below = result.timeline.groupby("name", sort=False), np.zeros(1)
    for (name, own), colour, hatch in zip(lanes, _COLOURS, _HATCHES, strict=False):
        edges, top = np.linspace(first, last, len(own) + 1), below + own.amount.to_numpy()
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
